//go:build unix

package mosquitto

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/sysreader/broker"
)

func TestWhichReloadsChangeNothing(t *testing.T) {
	const log = "/var/log/mosquitto/a b.log"
	const logsThere = "log_dest file " + log + "\r\n"
	for name, c := range map[string]struct {
		included     string
		load, reload time.Duration // after the second of the last edit
		same         bool
	}{
		"edited before the load":    {logsThere, time.Second, time.Hour, true},
		"edited and loaded at once": {logsThere, 0, time.Hour, true},
		"edited for this reload":    {logsThere, -time.Hour, 0, false},
		"edited between two loads":  {logsThere, 0, time.Second, false},
		"edited since":              {logsThere, -2 * time.Hour, -time.Hour, false},
		"another broker's":          {"log_dest file /other.log", time.Second, time.Hour, false},
		"commented out":             {"#" + logsThere, time.Second, time.Hour, false},
		"stamps in local time":      {logsThere + "log_timestamp_format %FT%T", time.Second, time.Hour, false},
	} {
		path, dir := filepath.Join(t.TempDir(), "mosquitto.conf"), t.TempDir()
		require.NoError(t, os.WriteFile(path, []byte("include_dir "+dir), 0o600))
		included := filepath.Join(dir, "logging.conf")
		require.NoError(t, os.WriteFile(included, []byte(c.included), 0o600))
		config, err := ReadConfig(broker.ConfigPlace{Path: path})
		require.NoError(t, err)
		edited := config.Changed.Truncate(time.Second)

		l := loggedLoads{loads: startedAt(stamped(edited.Add(c.load))), path: path, logFile: log}
		require.Equal(t, c.same, l.reload(edited.Add(c.reload), l.changed()), name)
	}
}
