package sysreader

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// stampLayouts has no form in which day and month could be confused.
var stampLayouts = []string{
	"2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05", "2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 MST", "2006-01-02_15:04:05", "2006/01/02 15:04:05",
	"02.01.2006 15:04:05", "20060102 15:04:05", time.ANSIC, time.UnixDate, time.RFC1123Z, "02/Jan/2006:15:04:05 -0700",
	"_2 Jan 2006 15:04:05", "_2 Jan 2006 15:04:05 -0700", "Jan _2 2006 15:04:05",
	time.Stamp, "_2 Jan 15:04:05", "_2 Jan 15:04:05 -0700",
}

// clock reads one log's timestamps. One without a zone is local time.
type clock struct {
	latest time.Time // no line is much later; it supplies a missing year
	layout int       // the one that fitted last
}

// parse returns the zero time for a form that it does not know.
func (c *clock) parse(stamp string) time.Time {
	stamp = strings.Trim(stamp, "[] ")
	if epoch, err := strconv.ParseUint(stamp, 10, 33); err == nil {
		return time.Unix(int64(epoch), 0)
	}
	for i := range stampLayouts {
		layout := (c.layout + i) % len(stampLayouts)
		t, err := time.ParseInLocation(stampLayouts[layout], stamp, time.Local)
		if err != nil {
			continue
		}
		if c.layout = layout; t.Year() == 0 {
			if t = t.AddDate(c.latest.Year(), 0, 0); t.Sub(c.latest) > 48*time.Hour {
				t = t.AddDate(-1, 0, 0)
			}
		}
		return t
	}
	return time.Time{}
}

// stamps takes the timestamp off Mosquitto's lines. It may be epoch seconds,
// anything that strftime can write, or absent; ": " ends it.
type stamps struct {
	clock
	last  string // the last timestamp with its ": ", as most lines repeat it
	at    time.Time
	width int // of the timestamp on the latest line
}

var (
	clockTime = regexp.MustCompile(`\b\d\d:\d\d:\d\d\b|[T_ ]\d\d:\d\d\b`)
	// A line with no timestamp can have an ID like a clock time before its ": ".
	unstamped = regexp.MustCompile(`^(Client|Bad|New|Protocol|Sending|Received) `)
)

// cut returns a line's time, or the zero time, and its text.
func (s *stamps) cut(line string) (time.Time, string) {
	if s.width = len(s.last); s.width > 0 && strings.HasPrefix(line, s.last) {
		return s.at, line[s.width:]
	}
	s.width = 0
	stamp, text, ok := strings.Cut(line, ": ")
	if !ok || len(stamp) > 40 || len(stamp) < 5 {
		return time.Time{}, line
	}
	var at time.Time
	if strings.ContainsAny(stamp[:5], "0123456789") || !unstamped.MatchString(stamp) {
		if at = s.parse(stamp); !at.IsZero() || clockTime.MatchString(stamp) {
			s.at, s.last = at, strings.Clone(line[:len(stamp)+2])
			s.width = len(s.last)
			return at, text
		}
	}
	return at, line
}

// holdsStamp reports whether the latest line's text has another timestamp in it,
// as when a write failed and a later line was appended to the piece.
func (s *stamps) holdsStamp(text string) bool {
	width := s.width - len(": ")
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

// wrappers takes off what a journal or a container runtime puts before each line.
type wrappers struct {
	clock
	last string
	at   time.Time
}

var (
	composePrefix = regexp.MustCompile(`^[\w.-]+ +\| `)
	// The month may be in any language, and the process ID may be missing.
	journalPrefix = regexp.MustCompile(`^((?:\pL+\.? +\d+ |\d{4}-\d\d-\d\d[T ])\d\d:\d\d:\d\d\S*) \S+ (?:[\w./@-]+\[\d+\]|mosquitto): `)
	runtimePrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}(?:Z|[+-]\d\d:\d\d)) (?:std(?:out|err) F )?`)
)

// cut returns the wrapper's time, or the zero time, and the broker's own line.
func (w *wrappers) cut(line string) (time.Time, string) {
	if w.last != "" && strings.HasPrefix(line, w.last) {
		if rest := line[len(w.last):]; !w.at.IsZero() || len(rest) < 20 || rest[19] != '.' {
			return w.at, rest
		}
	}
	head := line[:min(len(line), 120)]
	if len(head) > 10 && head[10] == ':' { // epoch seconds
		return time.Time{}, line
	}
	var at time.Time
	end := 0
	if strings.Contains(head, " | ") {
		end = len(composePrefix.FindString(head))
	}
	var stamped []string
	if rest := head[end:]; len(rest) > 30 && rest[19] == '.' && rest[28] >= '0' && rest[28] <= '9' {
		stamped = runtimePrefix.FindStringSubmatch(rest)
	}
	if stamped == nil && (strings.Contains(head, "]: ") || strings.Contains(head, " mosquitto: ")) {
		stamped = journalPrefix.FindStringSubmatch(head[end:])
	}
	if stamped != nil {
		at, end = w.parse(stamped[1]), end+len(stamped[0])
	}
	if end > 0 {
		w.last, w.at = strings.Clone(line[:end]), at
	}
	return at, line[end:]
}
