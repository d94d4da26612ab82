// Package input opens the files that a run reads, which may be gzipped or standard
// input, and tells whether a path leads to one of them.
package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Journal, before the name of a systemd unit, is the path of that unit's log.
const Journal = "journal:"

const bufferSize = 256 << 10

// File reads the evidence, uncompressed.
type File struct {
	*bufio.Reader
	OS *os.File
	// Stream is set for a pipe, which may stay open; Compressed for gzip.
	Stream, Compressed bool
	// Modified is when the file was last written, or now for a stream.
	Modified time.Time

	raw io.ReadCloser
}

// Name is what results call a path.
func Name(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return filepath.Base(path)
}

// Open opens a path, or standard input for "-". It reads nothing until Begin.
func Open(path string) (*File, error) {
	if path == Stdin {
		return FromOS(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return FromOS(file)
}

// FromOS is Open for a file that is open already.
func FromOS(file *os.File) (*File, error) {
	f := &File{OS: file, Modified: time.Now()}
	info, err := f.OS.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder; name a file in it", file.Name())
	}
	if err != nil {
		_ = f.OS.Close()
		return nil, err
	}
	f.Stream = !info.Mode().IsRegular()
	f.raw = f.OS
	if f.Stream {
		f.raw = interruptible(f.OS)
	} else if info.ModTime().Before(f.Modified) {
		f.Modified = info.ModTime()
	}
	return f, nil
}

// interruptible lets Close end a read. Closing standard input itself does not.
func interruptible(stream io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, stream)
		_ = w.CloseWithError(err)
	}()
	return r
}

// Begin prepares to read. On a stream it waits for the first bytes.
func (f *File) Begin() error {
	f.Reader = bufio.NewReaderSize(f.raw, bufferSize)
	if magic, _ := f.Peek(2); !bytes.Equal(magic, []byte{0x1F, 0x8B}) {
		return nil
	}
	unzipped, err := gzip.NewReader(f.Reader)
	if err != nil {
		return err
	}
	f.Reader = bufio.NewReaderSize(unzipped, bufferSize)
	f.Compressed = true
	return nil
}

// Close closes the file, and ends a read that is under way.
func (f *File) Close() error {
	if f.Stream {
		_ = f.raw.Close()
	}
	return f.OS.Close()
}

// ReadUpTo reads up to limit+1 bytes, so that a parser can refuse a file that is too large.
func ReadUpTo(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit+1))
}
