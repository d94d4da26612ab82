package mosquitto

import (
	"bufio"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"mqttaudit/sysreader/broker"
)

// maxLibrarySize is how much of a library is searched. A larger one is taken for a plugin.
const maxLibrarySize = 256 << 20

// The plugins whose rules can be read.
const (
	aclPlugin             = "mosquitto_acl_file"
	dynamicSecurityPlugin = "mosquitto_dynamic_security"
)

// plainPlugins is those of Mosquitto's own that neither refuse a subscribe nor save a session. Another's may do both.
var plainPlugins = []string{aclPlugin, "mosquitto_password_file", "mosquitto_sparkplug_aware"}

func pluginName(file string) string {
	name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(file, `\`, "/")), ".")
	return name
}

func pluginRefuses(file string) bool {
	name := pluginName(file)
	return name != "mosquitto_persist_sqlite" && !slices.Contains(plainPlugins, name)
}

func pluginChecksAccess(file string) bool {
	return pluginRefuses(file) || pluginName(file) == aclPlugin
}

func pluginSaves(file string) bool {
	name := pluginName(file)
	return name != dynamicSecurityPlugin && !slices.Contains(plainPlugins, name)
}

// loadedPlugins lists the plugins that the broker's process has, whatever its configuration says now.
func loadedPlugins(place broker.ConfigPlace) ([]string, error) {
	libraries, err := place.Libraries()
	if err != nil {
		return nil, err
	}
	var plugins []string
	for _, library := range libraries {
		found, err := isPlugin(place, library)
		if err != nil {
			return nil, err
		}
		if found {
			plugins = append(plugins, library)
		}
	}
	return plugins, nil
}

// isPlugin looks for the names of the functions by which Mosquitto knows one.
func isPlugin(place broker.ConfigPlace, library string) (bool, error) {
	f, err := place.Open(library)
	if err != nil {
		return false, err
	}
	defer f.Close()
	const longestName = len("mosquitto_auth_plugin_version")
	limited := &io.LimitedReader{R: f, N: maxLibrarySize}
	r := bufio.NewReaderSize(limited, 64<<10)
	for {
		piece, err := r.Peek(r.Size())
		switch {
		case bytes.Contains(piece, []byte("mosquitto_plugin_version")), bytes.Contains(piece, []byte("mosquitto_auth_plugin_version")):
			return true, nil
		case err == io.EOF:
			return limited.N == 0, nil
		case err != nil:
			return false, err
		}
		_, _ = r.Discard(len(piece) - longestName) // a name may span two pieces
	}
}
