// Package alike finds clients of one kind by their IDs, and what their filters have in common.
package alike

import (
	"slices"
	"strings"
	"unicode"

	"mqttaudit/internal/product"
)

// Group is IDs that differ only in their counted or random parts.
type Group struct {
	// Pattern matches them all, with a * where they differ. For a group of one it is the ID.
	Pattern string
	IDs     []string
}

// Groups sorts IDs by their Kind, in the order in which they come. It drops repeats.
func Groups(ids []string) []Group {
	var groups []Group
	at := map[string]int{}
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		if seen[id] {
			continue
		}
		seen[id] = true
		kind := Kind(id)
		if _, ok := at[kind]; !ok {
			at[kind] = len(groups)
			groups = append(groups, Group{})
		}
		groups[at[kind]].IDs = append(groups[at[kind]].IDs, id)
	}
	for i := range groups {
		groups[i].Pattern = pattern(groups[i].IDs)
	}
	return groups
}

// Kind is an ID with a * for each counted or random part: gw-* for gw-07.
// It is the ID itself if no name would be left, so it never matches everyone.
func Kind(id string) string {
	if stock := product.IDPattern(id); stock != "" && !strings.HasPrefix(stock, "tedge-") {
		return stock
	}
	kind := FilterKind(id)
	if !strings.ContainsFunc(kind, unicode.IsLetter) {
		return id
	}
	return kind
}

// pattern keeps the parts on which IDs of one Kind all agree: line3-gw-* is safer than line*-gw-*.
func pattern(ids []string) string {
	if !slices.ContainsFunc(ids, func(id string) bool { return id != ids[0] }) {
		return ids[0]
	}
	kind := Kind(ids[0])
	if kind == product.IDPattern(ids[0]) {
		return kind
	}
	parts := split(nil, ids[0])
	var other []string
	for _, id := range ids[1:] {
		other = split(other, id)
		if len(other) != len(parts) { // an ID has a * of its own
			return kind
		}
		for i := range parts {
			if parts[i] != other[i] {
				parts[i] = blank(other[i])
			}
		}
	}
	return strings.Join(parts, "")
}

const (
	separators = "-_.:/ #@"
	digits     = "0123456789"
	hexDigits  = digits + "abcdefABCDEF"
)

// split cuts an ID into its words and the separators between them. It reuses the room of parts.
func split(parts []string, id string) []string {
	parts = parts[:0]
	start := 0
	for i := range len(id) {
		if strings.IndexByte(separators, id[i]) >= 0 {
			parts = append(parts, id[start:i], id[i:i+1])
			start = i + 1
		}
	}
	return append(parts, id[start:])
}

// blank puts a * for a word that looks random, and for the number that ends a name.
func blank(word string) string {
	if len(word) < 6 && !strings.ContainsFunc(word, unicode.IsDigit) { // most words, and every separator
		return word
	}
	name := strings.TrimRight(word, digits)
	isHex := strings.Trim(word, hexDigits) == ""
	switch {
	case isHex && (len(word) >= 6 || len(word) >= 4 && strings.ContainsAny(word, digits)):
		return "*"
	case strings.ContainsAny(name, digits) && len(word) >= 5: // not c8y
		return "*"
	case name != word:
		return name + "*"
	}
	return word
}

// Shape is a filter with %c for each level that is its client's ID, and else %u for its user name.
func Shape(filter, id, user string) string {
	var room [16]string
	levels := slices.AppendSeq(room[:0], strings.SplitSeq(filter, "/"))
	mark, name := "%c", id
	if !slices.Contains(levels, id) {
		mark, name = "%u", user
	}
	if name == "" || name == "+" || name == "#" {
		return filter
	}
	for i, level := range levels {
		if level == name {
			levels[i] = mark
		}
	}
	return strings.Join(levels, "/")
}

// FilterKind is a filter with a * for the counted and random parts of its levels.
func FilterKind(filter string) string {
	var room [32]string
	parts := split(room[:], filter)
	for i, part := range parts {
		parts[i] = blank(part)
	}
	return strings.Join(parts, "")
}

// Pattern matches all of some IDs: as their Group does, or else by what they all start with, if only by a lone *.
func Pattern(ids []string) string {
	kind := Kind(ids[0])
	if !slices.ContainsFunc(ids, func(id string) bool { return Kind(id) != kind }) {
		return pattern(ids)
	}
	prefix := split(nil, ids[0])
	var parts []string
	for _, id := range ids {
		parts = split(parts, id)
		n := 0
		for n < min(len(prefix), len(parts)) && prefix[n] == parts[n] {
			n++
		}
		prefix = prefix[:n]
	}
	return strings.Join(prefix, "") + "*"
}
