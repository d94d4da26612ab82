package config

import (
	"fmt"
	"slices"

	"mqttaudit/internal/input"
	"mqttaudit/sysreader"
)

// maxLogs is how many files the logs' names and patterns may stand for. Each stays open for the whole audit.
const maxLogs = 1000

// expandLogs replaces each pattern with its files, and adds their rotated files, which no flag had to name.
func (c *Config) expandLogs() error {
	var paths []string
	for _, pattern := range c.Log {
		paths = append(paths, input.Glob(pattern)...)
	}
	if len(paths) > maxLogs {
		return fmt.Errorf("--log stands for %d files, and at most %d can be read; name the newest", len(paths), maxLogs)
	}
	if slices.Contains(paths, input.Stdin) { // which may be any of the files
		c.Log = paths
		return nil
	}
	if c.seeksRotated() {
		for _, path := range paths {
			paths = append(paths, c.readableRotated(path, paths)...)
		}
	}
	c.Log = input.Distinct(paths)
	return nil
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
	matches := input.Glob(pattern)
	if len(matches) > maxLogs { // no run reads them
		return matches
	}
	for _, path := range matches {
		paths = append(append(paths, path), input.Rotated(path)...)
	}
	return paths
}
