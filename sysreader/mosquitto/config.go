package mosquitto

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const maxConfigSize = 1 << 20

// config is what Mosquitto's configuration, as it is on disk, says of its log.
type config struct {
	logFile string
	// localStamps is set if the log's times depend on the broker's time zone.
	localStamps bool
	includeDirs []string
	// changed is when any part of it last changed.
	changed time.Time
}

func readConfig(path string) (config, error) {
	var c config
	if err := c.readFile(path); err != nil {
		return config{}, err
	}
	for _, dir := range c.includeDirs { // Mosquitto ignores an include_dir in an included file
		if err := c.readDir(dir); err != nil {
			return config{}, err
		}
	}
	return c, nil
}

func (c *config) readDir(dir string) error {
	if err := c.noteChange(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".conf") {
			err = errors.Join(err, c.readFile(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func (c *config) readFile(path string) error {
	if err := c.noteChange(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxConfigSize {
		return fmt.Errorf("%s is not a configuration file", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(data)) {
		option, value := firstWord(line)
		switch option {
		case "include_dir":
			c.includeDirs = append(c.includeDirs, value)
		case "log_timestamp_format":
			c.localStamps = true
		case "log_dest":
			if kind, file := firstWord(value); kind == "file" {
				c.logFile = file
			}
		}
	}
	return nil
}

func firstWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(strings.TrimSpace(text), " ")
	return word, strings.TrimSpace(rest)
}

func (c *config) noteChange(path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("%s is relative to the broker's own folder", path)
	}
	changed, err := changeTime(path)
	if changed.After(c.changed) {
		c.changed = changed
	}
	return err
}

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
	c, err := readConfig(l.path)
	// A configuration that names another log is another broker's, such as the host's beside a container's.
	if err != nil || c.localStamps || filepath.Clean(c.logFile) != logFile {
		return false
	}
	// Stamps count whole seconds, and an edit belongs to the load that follows it at once.
	if at.Sub(previous) > time.Second {
		previous = previous.Add(time.Second)
	}
	return c.changed.Before(previous)
}
