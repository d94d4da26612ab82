package sysreader

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"mqttaudit/internal/input"
	"mqttaudit/sysreader/broker"
)

// ownRoot marks a path as a broker's, when the broker has this process's root.
const ownRoot = "/proc/self/root"

// processRoot starts the path of a file that a broker names. The broker may be
// anyone's, so such a path stays inside that root, and leads only to a regular file.
var processRoot = regexp.MustCompile(`^/proc/(self|\d+)/root/`)

// ConfinedLog checks that a log which a broker names can be read, and returns its path for OpenLog.
func ConfinedLog(place broker.ConfigPlace, name string) (string, error) {
	f, err := place.Open(name)
	if err != nil {
		return "", err
	}
	_ = f.Close()
	entry, err := place.Stat(name)
	if err != nil {
		return "", err
	}
	return cmp.Or(strings.TrimSuffix(place.Root, "/"), ownRoot) + entry.Path, nil
}

// LogName is a log's path as people know it.
func LogName(path string) string { return strings.TrimPrefix(path, ownRoot) }

// CanReadLog reports whether a file of a log can be opened.
func CanReadLog(path string) bool {
	f, err := openLogFile(path)
	return err == nil && f.Close() == nil
}

// openLogPart opens a file, a stream or the journal.
func openLogPart(path string, live bool) (*input.File, error) {
	if unit, isJournal := strings.CutPrefix(path, input.Journal); isJournal {
		return openJournal(unit, live)
	}
	return openLogFile(path)
}

func openLogFile(path string) (*input.File, error) {
	root := processRoot.FindString(path)
	if root == "" {
		return input.Open(path)
	}
	f, err := broker.ConfigPlace{Root: root}.Open(filepath.Join("/", path[len(root):]))
	if err != nil {
		return nil, err
	}
	return input.FromOS(f)
}
