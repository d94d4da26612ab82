package mosquitto

import (
	"path/filepath"
	"time"

	"mqttaudit/sysreader/broker"
)

// loads follows the times at which the broker read its configuration. Logrotate
// reloads it every night, and only the configuration can tell that from a change of log types.
type loads struct {
	path string // as the broker logged it at its start
	last time.Time
}

// reload reports whether a reload is known to have read what the load before it did.
func (l *loads) reload(at time.Time, logFile string) (same bool) {
	previous := l.last
	l.last = at
	if !filepath.IsAbs(l.path) {
		return false
	}
	c, err := ReadConfig(broker.ConfigPlace{Path: l.path})
	// A configuration that names another log is another broker's, such as the host's beside a container's.
	if err != nil || c.Log.TimestampFormat != "" || filepath.Clean(c.Log.File) != logFile {
		return false
	}
	// Stamps count whole seconds, and an edit belongs to the load that follows it at once.
	if at.Sub(previous) > time.Second {
		previous = previous.Add(time.Second)
	}
	return !c.Changed.IsZero() && c.Changed.Before(previous)
}
