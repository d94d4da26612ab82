package broker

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

// Clock reads one log's timestamps. One without a zone is local time.
type Clock struct {
	Latest time.Time // no line is much later; it supplies a missing year
	layout int       // the one that fitted last
}

// Parse returns the zero time for a form that it does not know.
func (c *Clock) Parse(stamp string) time.Time {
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
		c.layout = layout
		if t.Year() == 0 {
			t = t.AddDate(c.Latest.Year(), 0, 0)
			if t.Sub(c.Latest) > 48*time.Hour {
				t = t.AddDate(-1, 0, 0)
			}
		}
		return t
	}
	return time.Time{}
}

// Stamps takes the timestamp off a line in Mosquitto's style. It may be epoch seconds,
// anything that strftime can write, or absent; ": " ends it.
type Stamps struct {
	Clock
	last  string // the last timestamp with its ": ", as most lines repeat it
	at    time.Time
	Width int // of the timestamp on the latest line
}

var (
	clockTime = regexp.MustCompile(`\b\d\d:\d\d:\d\d\b|[T_ ]\d\d:\d\d\b`)
	// A line with no timestamp can have an ID like a clock time before its ": ".
	unstamped = regexp.MustCompile(`^(Client|Bad|New|Protocol|Sending|Received) `)
)

// Split returns a line's time, or the zero time, and its text.
func (s *Stamps) Split(line string) (time.Time, string) {
	s.Width = len(s.last)
	if s.Width > 0 && strings.HasPrefix(line, s.last) {
		return s.at, line[s.Width:]
	}
	s.Width = 0
	stamp, text, ok := strings.Cut(line, ": ")
	if !ok || len(stamp) > 40 || len(stamp) < 5 {
		return time.Time{}, line
	}
	var at time.Time
	if strings.ContainsAny(stamp[:5], "0123456789") || !unstamped.MatchString(stamp) {
		at = s.Parse(stamp)
		if !at.IsZero() || clockTime.MatchString(stamp) {
			s.at = at
			s.last = strings.Clone(line[:len(stamp)+2])
			s.Width = len(s.last)
			return at, text
		}
	}
	return at, line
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
