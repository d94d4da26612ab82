package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// maxLinks is where Linux, too, gives up on a chain of symbolic links.
	maxLinks = 40
	// maxFolderEntries is the most names that a folder of the broker's may have.
	maxFolderEntries = 10_000
)

// Why a path that the broker names is not opened. Each comes inside an *fs.PathError.
var (
	ErrOutsideRoot = errors.New("it is outside the broker's root")
	ErrNotRegular  = errors.New("it is a device, pipe or folder, not a regular file")
	errNotFolder   = errors.New("it is not a folder")
	errRelative    = errors.New("it is relative to the broker's working folder, which is not known")
	errLinkLoop    = errors.New("its symbolic links form a loop")
)

// Entry is a file or folder of the broker's.
type Entry struct {
	fs.FileInfo
	// Path has no symbolic link in it, and starts at the broker's root.
	Path string
	// Changed is when it, or a link on the way to it, last changed. Unlike its date, no copy can
	// set that back. It is zero on a system that does not record it.
	Changed time.Time
}

// Stat finds a path as the broker would. The broker may be anyone's, so no path leads out of its root.
func (p ConfigPlace) Stat(name string) (Entry, error) {
	root, entry, err := p.find(name)
	if err == nil {
		_ = root.Close()
	}
	return entry, pathError(name, err)
}

// Open opens a regular file as Stat finds it. It opens no device, and never waits for a pipe.
func (p ConfigPlace) Open(name string) (*os.File, error) {
	f, err := p.open(name, 0, ErrNotRegular)
	return f, pathError(name, err)
}

// ReadFile reads a file as Open finds it, unless it has more than limit bytes.
func (p ConfigPlace) ReadFile(name string, limit int64) ([]byte, error) {
	f, err := p.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, pathError(name, fmt.Errorf("it has more than %s, which is the limit", sizeOf(limit)))
	}
	return data, pathError(name, err)
}

func sizeOf(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprint(bytes>>20, " MiB")
	}
	return fmt.Sprint(bytes, " bytes")
}

// ReadDir lists the names in a folder as Stat finds it, in no order.
func (p ConfigPlace) ReadDir(name string) ([]string, error) {
	f, err := p.open(name, fs.ModeDir, errNotFolder)
	if err != nil {
		return nil, pathError(name, err)
	}
	defer f.Close()
	names, err := f.Readdirnames(maxFolderEntries + 1)
	if len(names) > maxFolderEntries {
		return nil, pathError(name, fmt.Errorf("it has more than %d files", maxFolderEntries))
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, pathError(name, err)
}

func (p ConfigPlace) open(name string, kind fs.FileMode, wrongKind error) (*os.File, error) {
	root, entry, err := p.find(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// The kernel's files pass for regular ones, and reading some of them takes their content away.
	if entry.Mode().Type() != kind || strings.HasPrefix(entry.Path, "/proc/") || strings.HasPrefix(entry.Path, "/sys/") {
		return nil, wrongKind
	}
	f, err := root.OpenFile("."+entry.Path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || info.Mode().Type() != kind { // it was replaced meanwhile
		_ = f.Close()
		return nil, cmp.Or(err, wrongKind)
	}
	return f, nil
}

// find returns the broker's root, open, and what a name leads to in it.
func (p ConfigPlace) find(name string) (*os.Root, Entry, error) {
	name, err := p.absolute(name)
	if err != nil {
		return nil, Entry{}, err
	}
	volume := filepath.VolumeName(name)
	root, err := os.OpenRoot(cmp.Or(p.Root, volume+"/"))
	if err != nil {
		return nil, Entry{}, err
	}
	entry, err := resolve(root, filepath.ToSlash(name[len(volume):]))
	if err != nil {
		_ = root.Close()
		return nil, Entry{}, err
	}
	return root, entry, nil
}

func (p ConfigPlace) absolute(name string) (string, error) {
	switch {
	case path.IsAbs(name) || filepath.IsAbs(name):
		return name, nil
	case p.Dir != "":
		return p.Dir + "/" + name, nil // not Join, which would shorten link/.. to the wrong folder
	case p.Root == "" && name == p.Path:
		return filepath.Abs(name)
	}
	return "", errRelative
}

// resolve follows links itself, because os.Root refuses an absolute one, which to the broker starts at its root.
func resolve(root *os.Root, rest string) (Entry, error) {
	entry := Entry{Path: "/"}
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if part == ".." && entry.Path == "/" {
			return Entry{}, ErrOutsideRoot
		}
		next := path.Join(entry.Path, part)
		info, err := root.Lstat("." + next)
		if err != nil {
			return Entry{}, err
		}
		entry.FileInfo = info
		if info.Mode().Type() != fs.ModeSymlink {
			entry.Path = next
			continue
		}
		links++
		target, err := root.Readlink("." + next)
		if err != nil || links > maxLinks {
			return Entry{}, cmp.Or(err, errLinkLoop)
		}
		if path.IsAbs(target) {
			entry.Path = "/"
		}
		entry.Changed = Later(entry.Changed, changeTime(info))
		rest = filepath.ToSlash(target) + "/" + rest
	}
	entry.Changed = Later(entry.Changed, changeTime(entry.FileInfo))
	return entry, nil
}

// Later is the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// pathError names the path as the broker does.
func pathError(name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "cannot read", Path: name, Err: err}
}
