package sysreader

import (
	"regexp"
	"time"

	"mqttaudit/internal/evidence"
)

// denialLog is a log that is read only for refused subscribes. None of these
// logs records every refusal, so they never count as complete evidence.
type denialLog struct {
	// cut reports whether a line is in this format, and gives its time and the rest.
	cut func(line string) (at time.Time, text string, ok bool)
	// denial finds a refusal in that rest, and gives no client if there is none.
	denial func(source *evidence.Source, text string) (client, filter, login string)
}

func (d denialLog) reader(p *product) func(*evidence.Source) func(logLine) bool {
	return func(source *evidence.Source) func(logLine) bool {
		identified := false
		return func(line logLine) bool {
			own, text, ok := d.cut(line.text)
			if !ok {
				return false
			}
			if !identified {
				p.identify(source.Store(), "")
				identified = true
			}
			if at, wanted := line.time(own); wanted {
				if client, filter, login := d.denial(source, text); client != "" && filter != "" {
					source.SubscribeRefused(at, evidence.SubscribeRefusal{Client: client, Filter: filter, User: login})
				}
			}
			return true
		}
	}
}

// cutStamp returns a cut for lines that start with a pattern, whose one group
// is the time in one of the layouts. A time with no zone is local.
func cutStamp(pattern string, layouts ...string) func(string) (time.Time, string, bool) {
	start := regexp.MustCompile("^" + pattern)
	return func(line string) (time.Time, string, bool) {
		m := start.FindStringSubmatch(line)
		if m == nil {
			return time.Time{}, "", false
		}
		for _, layout := range layouts {
			if at, err := time.ParseInLocation(layout, m[1], time.Local); err == nil {
				return at, line[len(m[0]):], true
			}
		}
		return time.Time{}, line[len(m[0]):], true
	}
}
