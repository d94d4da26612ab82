package sysreader

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"mqttaudit/sysreader/broker"
)

// wrappers takes off what a journal or a container runtime puts before each line.
type wrappers struct {
	broker.Clock
	last string
	at   time.Time
}

var (
	composePrefix = regexp.MustCompile(`^[\w.-]+ +\| `)
	// The month may be in any language, and the process ID may be missing.
	journalPrefix = regexp.MustCompile(`^((?:\pL+\.? +\d+ |\d{4}-\d\d-\d\d[T ])\d\d:\d\d:\d\d\S*) \S+ (?:[\w./@-]+\[\d+\]|mosquitto): `)
	runtimePrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}(?:Z|[+-]\d\d:\d\d)) (?:std(?:out|err) F )?`)
)

// split returns the wrapper's time, or the zero time, and the broker's own line.
func (w *wrappers) split(line string) (time.Time, string) {
	if strings.HasPrefix(line, `{"log":"`) {
		return splitDocker(line)
	}
	if w.last != "" && strings.HasPrefix(line, w.last) {
		if rest := line[len(w.last):]; !w.at.IsZero() || len(rest) < 20 || rest[19] != '.' {
			return w.at, rest
		}
	}
	head := line[:min(len(line), 120)]
	if len(head) > 10 && head[10] == ':' { // epoch seconds
		return time.Time{}, line
	}
	var at time.Time
	end := 0
	if strings.Contains(head, " | ") {
		end = len(composePrefix.FindString(head))
	}
	var stamped []string
	if rest := head[end:]; len(rest) > 30 && rest[19] == '.' && rest[28] >= '0' && rest[28] <= '9' {
		stamped = runtimePrefix.FindStringSubmatch(rest)
	}
	if stamped == nil && (strings.Contains(head, "]: ") || strings.Contains(head, " mosquitto: ")) {
		stamped = journalPrefix.FindStringSubmatch(head[end:])
	}
	if stamped != nil {
		at = w.Parse(stamped[1])
		end += len(stamped[0])
	}
	if end > 0 {
		w.last = strings.Clone(line[:end])
		w.at = at
	}
	return at, line[end:]
}

// splitDocker reads a line of the file in which Docker keeps a container's output.
func splitDocker(line string) (time.Time, string) {
	var entry struct {
		Log  string    `json:"log"`
		Time time.Time `json:"time"`
	}
	if json.Unmarshal([]byte(line), &entry) != nil {
		return time.Time{}, line
	}
	return entry.Time, strings.TrimRight(entry.Log, "\r\n")
}
