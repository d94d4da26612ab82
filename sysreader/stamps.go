package sysreader

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// stamps takes the timestamp off Mosquitto's lines. It may be epoch seconds,
// anything that strftime can write, or absent; ": " ends it.
type stamps struct {
	last  string // the last timestamp with its ": ", as most lines repeat it
	at    time.Time
	width int // of the timestamp on the latest line
}

var clockTime = regexp.MustCompile(`\d\d:\d\d`)

// cut returns a line's time, or the zero time, and its text.
func (s *stamps) cut(line string) (time.Time, string) {
	if s.width = len(s.last); s.width > 0 && strings.HasPrefix(line, s.last) {
		return s.at, line[s.width:]
	}
	s.width = 0
	stamp, text, ok := strings.Cut(line, ": ")
	if !ok || len(stamp) > 40 {
		return time.Time{}, line
	}
	if epoch, err := strconv.ParseInt(stamp, 10, 64); err == nil {
		s.at = time.Unix(epoch, 0)
	} else if clockTime.MatchString(stamp) && !strings.HasPrefix(stamp, "Client ") {
		s.at = time.Time{}
	} else {
		return time.Time{}, line
	}
	s.last = strings.Clone(line[:len(stamp)+2])
	s.width = len(s.last)
	return s.at, text
}
