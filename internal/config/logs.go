package config

import (
	"slices"

	"mqttaudit/internal/input"
	"mqttaudit/sysreader"
)

// expandLogs replaces each pattern with its files, and adds their rotated files, which no flag had to name.
func (c *Config) expandLogs() {
	var paths []string
	for _, pattern := range c.Log {
		paths = append(paths, input.Glob(pattern)...)
	}
	if slices.Contains(paths, input.Stdin) { // which may be any of the files
		c.Log = paths
		return
	}
	if c.seeksRotated() {
		for _, path := range paths {
			paths = append(paths, c.readableRotated(path, paths)...)
		}
	}
	c.Log = input.Distinct(paths)
}

func (c *Config) seeksRotated() bool { return !c.NoDiscover && !slices.Contains(c.Log, input.Stdin) }

func (c *Config) readableRotated(log string, named []string) (paths []string) {
	for _, path := range input.Rotated(log) {
		switch {
		case slices.Contains(named, path):
		case sysreader.CanReadLog(path):
			paths = append(paths, path)
		default:
			c.notice("going on without %s, which this user cannot read", sysreader.LogName(path))
		}
	}
	return paths
}

// logFiles lists the files that a log's pattern stands for.
func logFiles(pattern string) (paths []string) {
	for _, path := range input.Glob(pattern) {
		paths = append(append(paths, path), input.Rotated(path)...)
	}
	return paths
}
