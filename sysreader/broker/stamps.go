package broker

import (
	"regexp"
	"strings"
	"time"
	"unicode"
)

// maxStamp is the longest timestamp that is read.
const maxStamp = 40

// Stamps takes the timestamp off a line in Mosquitto's style. It may be epoch seconds,
// anything that strftime can write, or absent; ": " ends it.
type Stamps struct {
	Clock
	last  string // the last timestamp with its ": ", as most lines repeat it
	at    time.Time
	Width int // of the timestamp on the latest line
}

var (
	// unreadStamp is a time with too little of a date, or with one that can be read in two ways.
	unreadStamp = regexp.MustCompile(`^(?:[\d/.-]+[T_ ])?\d\d?:\d\d(?::\d\d)?(?: [AP]M)?$`)
	weekday     = regexp.MustCompile(`^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? `)
)

// Split returns a line's time, or the zero time, and its text.
func (s *Stamps) Split(line string) (time.Time, string) {
	s.Width = len(s.last)
	if s.Width > 0 && strings.HasPrefix(line, s.last) {
		return s.at, line[s.Width:]
	}
	s.Width = 0
	stamp, _, ok := strings.Cut(line[:min(len(line), maxStamp+len(": "))], ": ")
	if !ok {
		return time.Time{}, line
	}
	at, ok := s.read(stamp)
	if !ok {
		return time.Time{}, line
	}
	s.at, s.Width = at, len(stamp)+len(": ")
	s.last = strings.Clone(line[:s.Width])
	return at, line[s.Width:]
}

// read reports whether a text is a timestamp and nothing else, so that no wrapper's prefix or client's ID passes for one.
func (s *Stamps) read(stamp string) (time.Time, bool) {
	if len(stamp) > 2 && stamp[0] == '[' && stamp[len(stamp)-1] == ']' {
		stamp = stamp[1 : len(stamp)-1]
	}
	if len(stamp) < len("00:00") || !strings.ContainsFunc(stamp, unicode.IsDigit) {
		return time.Time{}, false
	}
	if at := epochTime(stamp); !at.IsZero() {
		return at, true
	}
	stamp = strings.TrimLeft(stamp[len(weekday.FindString(stamp)):], " ")
	if d := s.findDate(stamp); !d.at.IsZero() {
		return d.at, d.start == 0 && d.end == len(stamp)
	}
	return time.Time{}, unreadStamp.MatchString(stamp)
}

// HoldsStamp reports whether the latest line's text has another timestamp in it,
// as when a write failed and a later line was appended to the piece.
func (s *Stamps) HoldsStamp(text string) bool {
	width := s.Width - len(": ")
	for end := width; width > 0 && end < len(text); end++ {
		i := strings.Index(text[end:], ": ")
		if i < 0 {
			return false
		}
		end += i
		if sameForm(text[end-width:end], s.last[:width]) {
			return true
		}
	}
	return false
}

// sameForm reports whether two stamps of one length start alike, and differ only in digits.
func sameForm(a, b string) bool {
	const century = 2
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	for i := range len(a) {
		if a[i] != b[i] && (i < century || !isDigit(a[i]) || !isDigit(b[i])) {
			return false
		}
	}
	return true
}
