package mosquitto

import (
	"strings"
	"time"
)

// takeoverLog counts each takeover once. Its line is of the type error, and the
// connect line that comes next, which counts as the takeover, may not be logged.
type takeoverLog struct {
	pending string // the ID on a line that no connect has followed yet
	at      time.Time
	alone   bool // connects are not logged
}

func (l *logReader) takenOver(at time.Time, id string) {
	t := &l.takeovers
	if t.pending != "" {
		l.source.TakenOver(t.at, t.pending)
		*t = takeoverLog{alone: true}
	}
	if t.alone {
		l.source.TakenOver(at, id)
		return
	}
	t.pending, t.at = strings.Clone(id), at
}

// connected reports whether a connect is the one that a takeover's line was about.
func (t *takeoverLog) connected(id string) bool {
	tookOver := id != "" && t.pending == id
	*t = takeoverLog{}
	return tookOver
}
