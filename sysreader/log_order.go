package sysreader

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/input"
	"mqttaudit/sysreader/broker"
)

// firstTime is when a file begins, since copying rotated files loses their dates.
func firstTime(f *input.File) time.Time {
	if f.Stream {
		return time.Now().AddDate(1, 0, 0) // it comes last, whatever the files' clock
	}
	head, _ := f.Peek(4096)
	clock := broker.Clock{Latest: f.Modified}
	for line := range strings.Lines(string(head)) {
		// A line's own time comes before any that a client wrote into it.
		start, _, _ := strings.Cut(line, ": ")
		if at := cmp.Or(clock.Find(start), clock.Find(line)); !at.IsZero() && !strings.HasPrefix(line, "-- ") { // not journalctl's heading
			return at
		}
	}
	return f.Modified
}

// rotated is a log's name, and how many times logrotate has renamed it.
type rotated struct {
	name string
	age  int
}

func rotation(path string) rotated {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	age, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(name), "."))
	if err != nil {
		return rotated{name, 0}
	}
	return rotated{strings.TrimSuffix(name, filepath.Ext(name)), age}
}

// follows reports whether the names are of two files with none between them.
func follows(older, newer string) bool {
	o := rotation(older)
	return rotation(newer) == rotated{o.name, o.age - 1}
}
