package sysreader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
)

const (
	// maxLine is far more than any line that matters; longer ones are passed over.
	maxLine = 256 << 10
	// followEvery is how often a log is checked for new lines and rotation.
	followEvery = 200 * time.Millisecond
)

// Log reads one broker's log, which may be in several files.
type Log struct {
	// Until, if set, leaves out later lines, for a log that goes with a capture.
	Until time.Time

	state    *model.State
	source   *model.Source
	files    []logFile
	readers  []func(logLine) bool // those that may still be the right one
	claimed  bool
	wrappers wrappers
	line     logLine
	wrapped  time.Time // the wrapper's time for the current line

	partial  []byte // the start of a line
	overlong bool
	live     bool // lines are being read as they are written
	busy     atomic.Int64
}

type logFile struct {
	*input.File
	path  string
	first time.Time
}

// OpenLog opens the files of a log, in any order; "-" is standard input.
func OpenLog(state *model.State, paths []string) (*Log, error) {
	l := &Log{state: state}
	for _, path := range paths {
		f, err := input.Open(path)
		if err == nil && !f.Stream {
			err = f.Begin()
		}
		if err != nil {
			l.Close()
			return nil, fmt.Errorf("cannot read the log: %w", err)
		}
		l.files = append(l.files, logFile{f, path, firstTime(f)})
	}
	slices.SortStableFunc(l.files, func(a, b logFile) int { return cmp.Or(a.first.Compare(b.first), a.Modified.Compare(b.Modified)) })
	l.source = state.Source("log "+input.Name(l.newest().path), model.Stream)
	l.wrappers.latest = l.newest().Modified
	l.line = logLine{time: l.timeOf}
	for _, p := range products {
		if p.log != nil {
			l.readers = append(l.readers, p.log(state, l.source))
		}
	}
	return l, nil
}

func (l *Log) newest() logFile { return l.files[len(l.files)-1] }

// Close closes the files.
func (l *Log) Close() {
	for _, f := range l.files {
		_ = f.Close()
	}
}

// firstTime is when a file begins, since copying rotated files loses their dates.
func firstTime(f *input.File) time.Time {
	if f.Stream {
		return f.Modified
	}
	head, _ := f.Peek(4096)
	w, s := wrappers{clock: clock{latest: f.Modified}}, stamps{clock: clock{latest: f.Modified}}
	for line := range strings.Lines(string(head)) {
		outer, text := w.cut(line)
		if own, _ := s.cut(text); !own.IsZero() || !outer.IsZero() {
			return cmp.Or(own, outer)
		}
	}
	return f.Modified
}

// timeOf dates a line that is read as it is written by this machine's clock,
// which is finer than the log's, and is the one that the other sources use.
func (l *Log) timeOf(own time.Time) (time.Time, bool) {
	if own.IsZero() {
		own = l.wrapped
	}
	if l.live {
		return time.Now(), true
	}
	return own, l.Until.IsZero() || !own.After(l.Until)
}

// Replay reads to the end. With follow set, it leaves a stream open once that
// pauses, and goes on reading it in the background.
func (l *Log) Replay(ctx context.Context, follow bool) error {
	done := make(chan error, 1)
	var paused atomic.Bool
	go func() { done <- l.replay(ctx, &paused, follow) }()
	for last := int64(-1); ; {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			l.source.Gap(model.GapFailed, "it was not read to its end")
			return nil
		case <-time.After(2 * followEvery):
		}
		reads := l.busy.Load()
		if follow && l.newest().Stream && reads == last {
			paused.Store(true)
			return nil
		}
		last = reads
	}
}

func (l *Log) replay(ctx context.Context, paused *atomic.Bool, follow bool) error {
	var size int
	for i, f := range l.files {
		var err error
		if f.Stream {
			err = f.Begin()
		}
		if err == nil {
			// PowerShell saves a log as UTF-16.
			text := transform.NewReader(f, unicode.BOMOverride(transform.Nop))
			err = l.read(text, func(n int) bool {
				l.busy.Add(1)
				if size += n; f.Stream && paused.Load() {
					l.goLive()
				}
				return f.Stream || ctx.Err() == nil
			})
		}
		if err != nil {
			l.source.Gap(model.GapFailed, fmt.Sprintf("%s is cut short: %v", input.Name(f.path), err))
		}
		if !follow || i < len(l.files)-1 || f.Stream || f.Compressed {
			l.endLine(nil)
		}
	}
	switch {
	case l.live:
		l.source.Gap(model.GapFailed, "the stream ended during the audit")
		l.source.Interrupted(time.Now())
	case !l.claimed && size > 0:
		l.source.Gap(model.GapFailed, errNoLog.Error())
		return fmt.Errorf("%s: %w", l.newest().path, errNoLog)
	case !l.claimed:
		l.source.Gap(model.GapFailed, "it is empty; if it was just rotated, pass the older files too")
	}
	l.source.Quiet(cmp.Or(l.Until, l.newest().Modified))
	return nil
}

var errNoLog = errors.New("no line is from the log of a broker that mqttaudit knows")

func (l *Log) goLive() {
	if !l.live {
		l.live = true
		l.source.Follow(time.Now())
	}
}

// read takes lines until the end of r, or until more says no.
func (l *Log) read(r io.Reader, more func(n int) bool) error {
	buf := make([]byte, 64<<10)
	for {
		n, err := r.Read(buf)
		if n > 0 && !more(n) {
			return nil
		}
		for data := buf[:n]; len(data) > 0; {
			end := bytes.IndexByte(data, '\n')
			if end < 0 {
				if l.overlong = l.overlong || len(l.partial) > maxLine; !l.overlong {
					l.partial = append(l.partial, data...)
				}
				break
			}
			l.endLine(data[:end])
			data = data[end+1:]
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			l.partial = nil
			return err
		}
	}
}

func (l *Log) endLine(line []byte) {
	if len(l.partial) > 0 {
		line = append(l.partial, line...)
		l.partial = line[:0]
	}
	if line = bytes.TrimSuffix(line, []byte("\r")); len(line) == 0 || l.overlong {
		l.overlong = false
		return
	}
	l.wrapped, l.line.text = l.wrappers.cut(unsafe.String(&line[0], len(line)))
	for i, read := range l.readers {
		if read(l.line) && !l.claimed {
			l.claimed, l.readers = true, l.readers[i:i+1]
			if l.live {
				l.source.Gap(model.GapFailed, "")
			}
			return
		}
	}
}

// Follow reads new lines until the context ends, through rotation by renaming
// or truncating. The log counts as live only once it grows: it may be a copy.
func (l *Log) Follow(ctx context.Context) {
	newest := l.newest()
	if newest.Stream || newest.Compressed || newest.path == "-" {
		return
	}
	f := newest.OS
	defer func() { _ = f.Close() }()
	for ticker := time.Tick(followEvery); ; {
		f = l.catchUp(f, newest.path)
		select {
		case <-ticker:
		case <-ctx.Done():
			f = l.catchUp(f, newest.path)
			return
		}
	}
}

// catchUp reads what is new, and returns the file to go on with.
func (l *Log) catchUp(f *os.File, path string) *os.File {
	offset, _ := f.Seek(0, io.SeekCurrent)
	open, err := f.Stat()
	if err == nil && open.Size() < offset {
		offset, err = f.Seek(0, io.SeekStart)
		l.partial = nil
	}
	if err == nil && open.Size() > offset {
		l.goLive()
		err = l.read(io.LimitReader(f, open.Size()-offset), func(int) bool { return true })
	}
	if err != nil {
		l.source.Gap(model.GapFailed, err.Error())
		return f
	}
	// The broker writes to the renamed file until it reopens its log.
	if named, err := os.Stat(path); err == nil && !os.SameFile(open, named) && named.Size() > 0 {
		next, err := os.Open(path)
		if err != nil {
			l.source.Gap(model.GapFailed, "after rotation: "+err.Error())
			return f
		}
		_ = l.read(f, func(int) bool { return true })
		l.endLine(nil)
		_ = f.Close()
		return l.catchUp(next, path)
	}
	return f
}
