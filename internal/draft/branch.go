package draft

import (
	"slices"
	"strings"

	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

// isKind reports whether a level says what sort of message it is, rather than whose.
func (y *layout) isKind(level string) bool {
	return y.policy.Classify(level) != 0 || level == "stat" || level == "dt" || level == "data"
}

// branch widens what a client published to its own part of the tree.
func (y *layout) branch(m *member, path string) string {
	levels := strings.Split(strings.TrimSuffix(path, "/#"), "/")
	upTo := func(n int) string { return strings.Join(levels[:n], "/") + "/#" }
	command := slices.IndexFunc(levels, func(level string) bool { return y.is(policy.Command, level) })
	switch {
	case path == "#" || topic.IsSystem(path):
		return path
	case topic.IsSparkplug(path):
		return sparkplugBranch(path)
	case command >= 0:
		return upTo(command + 1)
	}
	n := y.deviceLevels(m, levels, func(n int) bool { return y.isFree(m.login, upTo(n)) })
	// Where the kind comes before the device, as in tele/DEVICE, the device has the other kinds too.
	if kind := slices.IndexFunc(levels[:n-1], y.isKind); kind >= 0 && levels[n-1] != "+" && !m.isViewer() {
		levels[kind] = "+"
	}
	return upTo(n)
}

// deviceLevels is how many levels it takes to name the device. free tells whether the first n are the login's alone.
func (y *layout) deviceLevels(m *member, levels []string, free func(n int) bool) int {
	named := 0
	for i, level := range levels {
		switch {
		case y.isKind(level):
			// Others may publish in a device's branch, as long as they do not share this kind of topic.
			if i > 0 && (free(i) || i > 1 && free(i+1) && !m.isViewer()) {
				return i
			}
		case m.isCalled(level) && free(i+1):
			return i + 1
		case m.isCalled(level) && i > 0 && !m.isViewer():
			named = i + 1
		}
	}
	least := 1
	if len(levels) > 2 || y.isKind(levels[0]) {
		least = 2
	}
	for n := least; n < len(levels); n++ {
		if free(n) && !y.isKind(levels[n-1]) {
			return n
		}
	}
	if named > 0 {
		return named
	}
	return len(levels)
}

// isCalled reports whether a level is the client's ID or login, or whole words of one.
func (m *member) isCalled(level string) bool {
	words := func(name string) string {
		return "-" + strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.: ", r) }), "-") + "-"
	}
	own := words(level)
	return own != "--" && (strings.Contains(words(m.id), own) || strings.Contains(words(m.login.name), own))
}

// atEachDepth lists the filters that have one of some words as a level, from the first level to the given one.
func atEachDepth(words []string, depth int) (paths []string) {
	for n := range depth {
		for _, word := range words {
			paths = append(paths, strings.Repeat("+/", n)+word+"/#")
		}
	}
	return paths
}
