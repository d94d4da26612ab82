package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mqttaudit/internal/input"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

var (
	serviceGroup   = regexp.MustCompile(`(?m)^[^:]*:[^:]*:/system\.slice/(?:[^/]+\.slice/)?([\w@.:-]+\.service)$`)
	containerGroup = regexp.MustCompile(`[/-]([0-9a-f]{64})(?:\.scope|/|\n)`)

	// runtimeLogs is where Docker, Podman and the kubelet keep the output of the container with an ID.
	runtimeLogs = []string{
		"/var/lib/docker/containers/ID/ID-json.log",
		"/var/snap/docker/common/var-lib-docker/containers/ID/ID-json.log",
		"/var/lib/containers/storage/overlay-containers/ID/userdata/ctr.log",
		"/var/log/containers/*-ID.log",
	}
)

// findLog takes the first of the broker's logs that can be read.
func (m *candidate) findLog() {
	log := m.config.Log
	if log.Numbered && m.useNumbered(log.File) {
		return
	}
	if log.File != "" && !log.Numbered && !strings.HasPrefix(log.File, "/dev/") {
		m.useFile(m.placeOf(log.File), log.File)
		return
	}
	for _, stream := range []struct{ name, descriptor string }{{"stderr", "2"}, {"stdout", "1"}} {
		if m.Log == "" && (log.GoesTo(stream.name) || log.File == "/dev/"+stream.name) {
			m.findOutput(stream.descriptor)
		}
	}
	if m.Log == "" && log.GoesTo("syslog") {
		m.useServiceLog()
	}
}

// maxNumbered is how many of a numbered log's files are read.
const maxNumbered = 61

// useNumbered reports whether there is such a log. Its numbers go round, so the files' dates give their order.
func (m *candidate) useNumbered(name string) bool {
	place, folder := m.placeOf(name), filepath.Dir(name)
	names, err := place.ReadDir(folder)
	if errors.Is(err, fs.ErrPermission) {
		m.DeniedLog = name
		return true
	}
	isPart := regexp.MustCompile(`^` + regexp.QuoteMeta(filepath.Base(name)) + `(\.\d+)?$`)
	var parts []broker.Entry
	for _, other := range slices.DeleteFunc(names, func(other string) bool { return !isPart.MatchString(other) }) {
		if entry, err := place.Stat(filepath.Join(folder, other)); err == nil {
			parts = append(parts, entry)
		}
	}
	slices.SortFunc(parts, func(a, b broker.Entry) int { return a.ModTime().Compare(b.ModTime()) })
	for _, part := range parts[max(0, len(parts)-maxNumbered):] {
		if m.Log != "" {
			m.OlderLogs = append(m.OlderLogs, m.Log)
		}
		m.useFile(place, part.Path)
	}
	return len(parts) > 0
}

// findOutput follows standard output or error to where it is kept.
func (m *candidate) findOutput(descriptor string) {
	target := m.process.link("fd", descriptor)
	if info, err := os.Stat(m.process.path("fd", descriptor)); err == nil && info.Mode().IsRegular() {
		// A container's output may be a file outside its root.
		for _, place := range []broker.ConfigPlace{m.placeOf(target), {Root: "/"}} {
			if entry, err := place.Stat(target); err == nil && os.SameFile(entry.FileInfo, info) {
				m.useFile(place, target)
				return
			}
		}
		return
	}
	if id := m.process.group(containerGroup); id != "" {
		m.useRuntimeLog(id)
	} else if target == "" || strings.HasPrefix(target, "socket:") {
		m.useServiceLog()
	}
}

// group returns what a pattern finds in the names of the process's control groups.
func (p *process) group(pattern *regexp.Regexp) string {
	groups, _ := os.ReadFile(p.path("cgroup"))
	if match := pattern.FindSubmatch(groups); match != nil {
		return string(match[1])
	}
	return ""
}

func (m *candidate) useRuntimeLog(id string) {
	for _, pattern := range runtimeLogs {
		if matches, _ := filepath.Glob(strings.ReplaceAll(pattern, "ID", id)); len(matches) > 0 {
			m.useFile(broker.ConfigPlace{Root: "/"}, matches[0])
			return
		}
	}
	m.useJournal("CONTAINER_ID_FULL="+id, "the container's log")
}

func (m *candidate) useFile(place broker.ConfigPlace, name string) {
	var err error
	m.Log, err = sysreader.ConfinedLog(place, name)
	if errors.Is(err, fs.ErrPermission) {
		m.DeniedLog = name
	} else {
		m.LogError = err
	}
}

func (m *candidate) useServiceLog() {
	if unit := m.process.group(serviceGroup); unit != "" {
		m.useJournal(unit, "the journal of "+unit)
	}
}

func (m *candidate) useJournal(match, name string) {
	if sysreader.HasJournal(match) {
		m.Log = input.Journal + match
	} else if os.Geteuid() != 0 {
		m.DeniedLog = name
	}
}
