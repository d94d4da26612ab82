package mosquitto

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"mqttaudit/internal/access"
	"mqttaudit/sysreader/broker"
)

// A configuration is read up to these limits.
const (
	maxConfigSize  = 4 << 20 // of all its files together
	maxConfigFiles = 1000
	// maxListeners bounds the work for a client whose port is not known, as the rules of each are asked.
	maxListeners = 256
)

// configReader reads a configuration's files in Mosquitto's order.
type configReader struct {
	place  broker.ConfigPlace
	config broker.Config
	size   int
	read   []broker.Entry
	// err is the first failure. The rest is still read, since it may name the log.
	err error

	listeners []*listenerSection
	// unnamed takes the listener options that come before a file's first listener line.
	unnamed                              listenerSection
	bridges                              []*bridgeSection
	anonymous                            *bool
	persistenceLocation, persistenceName string
	// global is the checks of every listener, and named the plugins that plugin_use can name.
	global checkSection
	named  map[string]*pluginSection
}

// ReadConfig reads mosquitto.conf and the files that it includes. With an error it returns what could be read.
func ReadConfig(place broker.ConfigPlace) (broker.Config, error) {
	r := newConfigReader(place)
	if place.Path != "" {
		r.readFile(place.Path)
	}
	return r.finish(), r.err
}

func newConfigReader(place broker.ConfigPlace) *configReader {
	return &configReader{place: place, persistenceName: "mosquitto.db", named: map[string]*pluginSection{}, config: broker.Config{
		Log:         broker.LogConfig{DefaultDestinations: true, DefaultTypes: true, ConnectionMessages: true, Timestamps: true},
		SysInterval: 10 * time.Second, MaxInflightMessages: 20, MaxQueuedMessages: 1000,
	}}
}

func (r *configReader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *configReader) tooLarge() error {
	return fmt.Errorf("%s includes more than %d files or %d MiB", r.place.Path, maxConfigFiles, maxConfigSize>>20)
}

// visit notes when a file or folder changed, and reports whether to read it.
func (r *configReader) visit(path string) bool {
	entry, err := r.place.Stat(path)
	switch {
	case err != nil:
		r.fail(err)
	case len(r.read) > 0 && os.SameFile(entry.FileInfo, r.read[0].FileInfo):
		r.fail(fmt.Errorf("%s includes itself, as %s", r.place.Path, path))
	case len(r.read) >= maxConfigFiles || r.size > maxConfigSize:
		r.fail(r.tooLarge())
	default:
		r.read = append(r.read, entry)
		if !entry.Changed.Before(r.config.Changed) { // a new file, rather than its folder
			r.config.Changed = entry.Changed
			r.config.LastChanged = path
		}
		return true
	}
	return false
}

func (r *configReader) readFile(path string) {
	if !r.visit(path) {
		return
	}
	data, err := r.place.ReadFile(path, maxConfigSize)
	if err != nil {
		r.fail(err)
		return
	}
	r.size += len(data)
	if r.size > maxConfigSize {
		r.fail(r.tooLarge())
		return
	}
	r.config.Files = append(r.config.Files, path)
	r.parse(path, string(data))
}

func (r *configReader) parse(path, text string) {
	f := configFile{configReader: r, isMain: len(r.config.Files) == 1, listener: &r.unnamed}
	if len(r.read) > 0 {
		f.changed = broker.Later(r.read[0].Changed, r.read[len(r.read)-1].Changed)
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		f.line = access.Line{File: path, Number: number, Text: strings.TrimSpace(line)}
		option, value := firstWord(line)
		if option != "" && option[0] != '#' && !f.set(option, value) {
			r.fail(fmt.Errorf("line %d of %s is not a valid Mosquitto setting", number, path))
			return
		}
		if len(r.listeners) > maxListeners {
			r.fail(fmt.Errorf("%s has more than %d listeners", r.place.Path, maxListeners))
			return
		}
	}
}

func (r *configReader) readDir(dir string) {
	r.config.IncludeDirs = append(r.config.IncludeDirs, dir)
	if !r.visit(dir) {
		return
	}
	names, err := r.place.ReadDir(dir)
	r.fail(err)
	slices.SortFunc(names, includeOrder)
	for _, name := range names {
		if strings.HasSuffix(name, ".conf") && name != ".conf" {
			r.readFile(strings.TrimSuffix(dir, "/") + "/" + name)
		}
	}
}

// includeOrder is Mosquitto's: letter by letter, each capital just before its small letter.
func includeOrder(a, b string) int {
	return slices.CompareFunc([]rune(a), []rune(b), func(x, y rune) int {
		return cmp.Or(cmp.Compare(unicode.ToUpper(x), unicode.ToUpper(y)), cmp.Compare(x, y))
	})
}

func firstWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(strings.TrimSpace(text), " ")
	return word, strings.TrimSpace(rest)
}

// finish fills in what depends on several options.
func (r *configReader) finish() broker.Config {
	c := r.config
	if r.unnamed.ConfigListener != (broker.ConfigListener{Security: r.unnamed.Security}) {
		r.unnamed.Port = cmp.Or(r.unnamed.Port, 1883)
		r.listeners = append(r.listeners, &r.unnamed)
	}
	c.AllowAnonymous = *cmp.Or(r.anonymous, new(len(r.listeners) == 0))
	for _, l := range r.listeners {
		if !c.PerListenerSettings {
			l.Security = c.Security
		}
		l.AllowAnonymous = *cmp.Or(l.anonymous, &l.AllowAnonymous)
		c.Listeners = append(c.Listeners, l.ConfigListener)
	}
	c.Gates = r.gates()
	for _, b := range r.bridges {
		c.Bridges = append(c.Bridges, b.finish(r.place))
	}
	if c.Persistence {
		c.PersistenceFile = r.persistenceName
		if r.persistenceLocation != "" {
			c.PersistenceFile = strings.TrimSuffix(r.persistenceLocation, "/") + "/" + r.persistenceName
		}
	}
	c.Log = finishLog(c.Log, r.place.Verbose)
	return c
}

func finishLog(log broker.LogConfig, verbose bool) broker.LogConfig {
	if log.DefaultDestinations {
		log.Destinations = []string{"stderr"}
	}
	if !log.GoesTo("file") {
		log.File = ""
	}
	switch {
	case verbose || log.Has("all"):
		log.Types = slices.Clone(allLogTypes)
	case log.DefaultTypes:
		log.Types = slices.Clone(defaultLogTypes)
	}
	return log
}
