package emqx

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"mqttaudit/sysreader/broker"
)

const (
	maxConfigSize  = 16 << 20
	maxConfigFiles = 100
)

// usedRoots is the settings that are looked at.
var usedRoots = []string{"node", "listeners", "dashboard", "log", "authorization", "authentication"}

// layers is EMQX's configuration on disk and in its environment.
type layers struct {
	place broker.ConfigPlace
	env   map[string]string
	// envErr is why the variables are not known, which may change any setting.
	envErr error
	// atStart is what EMQX would start with. In live, cluster.hocon is on top, as it is after a change in the dashboard.
	atStart, live *setting
	dataDir       string
	files         []string
	// edited is a file that people write, and that has changed since EMQX started. saved is when it last wrote cluster.hocon.
	edited string
	saved  time.Time
}

func readLayers(place broker.ConfigPlace) (*layers, error) {
	l := &layers{place: place, atStart: newObject(), live: newObject()}
	l.env, l.envErr = place.Environment()
	main, err := l.read(place.Path, 0)
	if err != nil {
		return l, err
	}
	if main.at("listener") != nil || main.at("allow_anonymous") != nil {
		return l, fmt.Errorf("%s is for EMQX 4, whose configuration is not read", place.Path)
	}
	main.merge(l.variables())
	base, err := l.readIfThere(path.Join(l.etcDir(), "base.hocon"))
	if err != nil {
		return l, err
	}
	l.dataDir = l.resolve(main.or("node.data_dir", base.or("node.data_dir", "data")))
	if _, err := place.Stat(path.Join(l.dataDir, "configs/cluster-override.conf")); err == nil {
		return l, errors.New("EMQX still uses 5.0's cluster-override.conf, which is not read")
	}
	cluster, err := l.readIfThere(l.clusterFile())
	if err != nil {
		return l, err
	}
	for i, layer := range []*setting{base, cluster, main} {
		l.atStart.merge(layer)
		l.live.merge([]*setting{base, main, cluster}[i])
	}
	if l.loaded(l.saved) {
		l.live = l.atStart
	}
	for _, root := range []string{"listeners", "authorization", "authentication"} {
		if l.atStart.at(root).refersElsewhere() {
			return l, fmt.Errorf("the %s settings have a ${substitution}, which is not worked out", root)
		}
	}
	return l, nil
}

func (l *layers) etcDir() string { return path.Dir(l.place.Path) }

func (l *layers) clusterFile() string { return path.Join(l.dataDir, "configs/cluster.hocon") }

// loaded reports whether a file that last changed then is as EMQX read it at its start. The slack is for the kernel's clock ticks.
func (l *layers) loaded(changed time.Time) bool {
	return !changed.After(l.place.Started.Add(20 * time.Millisecond))
}

// resolve fills in the variable that may start a path. EMQX works in its root folder, which etc is usually in.
func (l *layers) resolve(name string) string {
	if first, rest, _ := strings.Cut(name, "/"); strings.HasPrefix(first, "$") {
		byDefault := map[string]string{"EMQX_ETC_DIR": l.etcDir(), "EMQX_LOG_DIR": "log"}
		if l.etcDir() == packageEtc {
			byDefault["EMQX_LOG_DIR"] = "/var/log/emqx"
		}
		folder := func(key string) string { // any other may be a secret
			if byDefault[key] == "" {
				return "${" + key + "}"
			}
			return cmp.Or(l.env[key], byDefault[key])
		}
		name = path.Join(os.Expand(first, folder), rest)
	}
	if path.IsAbs(name) || strings.HasPrefix(name, l.etcDir()+"/") {
		return name
	}
	return path.Join(cmp.Or(l.place.Dir, path.Join(l.etcDir(), "..")), name)
}

func (l *layers) read(name string, depth int) (*setting, error) {
	if len(l.files) == maxConfigFiles {
		return nil, fmt.Errorf("%s: more than %d files are included, or they include each other", name, maxConfigFiles)
	}
	data, err := l.place.ReadFile(name, maxConfigSize)
	if err != nil {
		return nil, err
	}
	l.files = append(l.files, name)
	switch entry, err := l.place.Stat(name); {
	case err != nil:
		return nil, err
	case name == l.clusterFile():
		l.saved = entry.Changed
	case !l.loaded(entry.Changed):
		l.edited = name
	}
	return parseHOCON(name, string(data), depth, func(other string, depth int) (*setting, error) {
		if !path.IsAbs(other) {
			other = path.Join(path.Dir(name), other)
		}
		return l.read(other, depth)
	})
}

func (l *layers) readIfThere(name string) (*setting, error) {
	if _, err := l.place.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return newObject(), nil
	}
	return l.read(name, 0)
}

// variables is the layer of those like EMQX_LISTENERS__TCP__DEFAULT__BIND. A value is HOCON, or else plain text.
func (l *layers) variables() *setting {
	layer := newObject()
	noFiles := func(string, int) (*setting, error) { return nil, fs.ErrNotExist }
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		key, isOurs := strings.CutPrefix(name, "EMQX_")
		keys := strings.Split(strings.ToLower(key), "__")
		if !isOurs || !slices.Contains(usedRoots, keys[0]) || len(keys) > maxDepth {
			continue
		}
		value := &setting{text: l.env[name]}
		if parsed, err := parseHOCON(name, "v="+value.text, 0, noFiles); err == nil && !parsed.at("v").refers {
			value = parsed.at("v")
		}
		layer.set(keys, value)
	}
	return layer
}
