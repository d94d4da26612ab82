package sysreader

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// logTimes is what is known of the times of a log's lines.
type logTimes struct {
	clock   broker.Clock
	outside string // the wrapper's words for the current line
	last    time.Time
	// undated is set if the current line has no time, and reported once a gap says so.
	undated, reported bool
	everDated         bool
	// How often the time has gone each way.
	forward, back int
}

// reversed tells an export that starts with its newest line from a clock that was set back.
func (t *logTimes) reversed() bool { return t.back >= 2 && t.back > 2*t.forward }

func (l *Log) timeOf(own time.Time) (time.Time, bool) {
	t := &l.times
	if own.IsZero() && t.outside != "" {
		own = t.clock.Find(t.outside)
	}
	t.undated = own.IsZero()
	t.everDated = t.everDated || !t.undated
	switch {
	case t.undated || t.last.IsZero():
	case own.Unix() > t.last.Unix():
		t.forward++
	case own.Unix() < t.last.Unix():
		t.back++
	}
	t.last = own
	return own, l.Until.IsZero() || !own.After(l.Until)
}

func (l *Log) readLine(text, outside string) bool {
	l.line.Text, l.times.outside, l.times.undated = text, outside, false
	for i, read := range l.readers {
		if !read(l.line) {
			continue
		}
		if !l.claimed {
			l.claimed = true
			l.readers = l.readers[i : i+1]
			l.source.Withdraw(model.SourceEmpty, "")
		}
		if l.times.undated && !l.times.reported {
			l.reportUndated(text, outside)
		}
		return true
	}
	return false
}

var clockLike = regexp.MustCompile(`\d:\d\d|\d\.\d{6}\]`)

// reportUndated gives a gap for a timestamp that could not be read.
func (l *Log) reportUndated(text, outside string) {
	stamp, _, stamped := strings.Cut(text, ": ")
	if !stamped || !strings.ContainsAny(stamp[:min(len(stamp), 2)], "0123456789") {
		stamp = ""
	}
	if head := outside + stamp; head != "" && clockLike.MatchString(head) {
		l.source.Gap(model.Gap{Code: model.TimeUnread, Subject: strings.Clone(head)})
		l.times.reported = true
	}
}

func (l *Log) strayLine(line string, lost bool) {
	if lost {
		l.fail("the journal dropped lines that came too fast")
		return
	}
	// A wrapper's line may be any program's, and may hold a secret, so only its start is shown.
	start := line[:min(len(line), strayShown)]
	l.source.BreakWith(model.Gap{Code: model.LineUnread, Subject: start})
}

const strayShown = 40
