package mosquitto

import (
	"path/filepath"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// moment is when the broker read its configuration, as nearly as that is known. The zero value is an unknown time.
type moment struct{ from, to time.Time }

// stamped is the second that a log's stamp names.
func stamped(at time.Time) moment {
	if at.IsZero() {
		return moment{}
	}
	return moment{at, at.Add(time.Second)}
}

// read reports whether the broker read an edit. One that the load follows at once belongs to it.
func (m moment) read(changed time.Time) bool { return !changed.IsZero() && changed.Before(m.to) }

// loads follows the times at which the broker read its configuration. Logrotate
// reloads it every night, and only the configuration can tell that from a change of log types.
type loads struct{ start, previous, last moment }

func startedAt(start moment) loads { return loads{start, start, start} }

// reload reports whether a reload is known to have read what the load before it did.
func (l *loads) reload(at, changed time.Time) (same bool) {
	l.previous, l.last = l.last, stamped(at)
	l.last.to = broker.Later(l.last.to, l.previous.to) // a container's start may be given more time than it took
	if !at.After(l.previous.to) {                      // an edit at that time may be for either load
		return moment{to: l.previous.from}.read(changed)
	}
	return l.previous.read(changed)
}

// loggedLoads is what a log says of the broker's configuration.
type loggedLoads struct {
	loads
	source *evidence.Source
	// path and plugins are as the broker logged them at its start.
	path    string
	plugins []string
	logFile string
	// whole is set while no line since the start has been damaged.
	whole bool
}

func (l *loggedLoads) tell(kind evidence.LoadKind, at time.Time) evidence.LoadEffect {
	return l.source.Loaded(evidence.Load{Kind: kind, At: at, LogFile: l.logFile, ConfigFile: l.path, Plugins: l.plugins})
}

func (l *loggedLoads) starting(at time.Time) {
	*l = loggedLoads{loads: startedAt(stamped(at)), source: l.source, logFile: l.logFile, whole: true}
}

func (l *loggedLoads) loadedPlugin(file string) {
	if len(l.plugins) < maxConfigFiles {
		l.plugins = append(l.plugins, strings.Clone(file))
	}
}

func (l *loggedLoads) saving(at time.Time, file string) {
	l.source.Loaded(evidence.Load{Kind: evidence.Save, At: at, LogFile: l.logFile, ConfigFile: l.path, SavedTo: strings.Clone(file)})
}

// running ends a start. With a line of it lost, a plugin may be too.
func (l *loggedLoads) running() {
	if l.whole && l.tell(evidence.Startup, l.start.from).Empty {
		l.source.StartedEmpty()
	}
}

// reloading reports whether the reload changes nothing, by the audit's configuration or the one that the log names.
func (l *loggedLoads) reloading(at time.Time) (same bool) {
	same = l.reload(at, l.changed())
	effect := l.tell(evidence.Reload, at)
	return same || effect.Same || effect.AsProven
}

// changed is when the file that the log names did, or zero if that tells nothing.
func (l *loggedLoads) changed() time.Time {
	if !filepath.IsAbs(l.path) {
		return time.Time{}
	}
	c, err := ReadConfig(broker.ConfigPlace{Path: l.path})
	// A configuration that names another log is another broker's, such as the host's beside a container's.
	if err != nil || c.Log.TimestampFormat != "" || filepath.Clean(c.Log.File) != l.logFile {
		return time.Time{}
	}
	return c.Changed
}
