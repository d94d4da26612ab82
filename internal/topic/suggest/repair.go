package suggest

import (
	"strings"
	"unicode"

	"mqttaudit/internal/topic"
)

// Repair returns the nearest valid filter to an invalid one.
func Repair(filter string) string {
	prefix, rest := repairPrefix(filter)
	if prefix != "" && topic.Claims(rest) {
		return Repair(rest)
	}
	rest = strings.ToValidUTF8(rest[:min(len(rest), topic.MaxLength/2)], "")
	var levels []string
	for _, t := range tokenize(rest) {
		levels = append(levels, t.repaired())
	}
	path := strings.Join(levels, "/")
	if path == "" || topic.Claims(path) {
		path = "#"
	}
	if topic.Validate(prefix+path) != nil {
		return path
	}
	return prefix + path
}

// repairPrefix splits off $share/GROUP/ or its like, in a valid form.
func repairPrefix(filter string) (prefix, rest string) {
	first, rest, _ := strings.Cut(filter, "/")
	if !topic.Claims(first) {
		return "", filter
	}
	prefix = strings.ToLower(first) + "/"
	if prefix != "$share/" {
		return prefix, rest
	}
	group, path, hasPath := strings.Cut(rest, "/")
	switch {
	case topic.HasWildcard(group) && !hasPath: // it is the group that is missing
		return "$share/group/", group
	case topic.HasWildcard(group) || group == "":
		return "$share/group/", path
	}
	return prefix + group + "/", path
}

// repaired is the token as a valid level.
func (t *token) repaired() string {
	validAsText := t.kind == glob && t.fault == ForeignPattern && !topic.HasWildcard(t.text)
	if t.kind != literal && !validAsText {
		return t.wildcard()
	}
	text := strings.TrimRight(strings.Trim(t.text, "'\"` "), ".")
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '+' || r == '#' {
			return -1
		}
		return r
	}, text)
}
