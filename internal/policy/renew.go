package policy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
)

// renew sets the fields that differ in one entry under wildcards, and touches nothing else.
func renew(text string, place int, old, w WildcardEntry) string {
	if w.Owner != old.Owner {
		text = setField(text, place, "owner", strconv.Quote(w.Owner))
	}
	if w.Purpose != old.Purpose {
		text = setField(text, place, "purpose", strconv.Quote(w.Purpose))
	}
	switch expires := time.Time(w.Expires); {
	case expires.Equal(time.Time(old.Expires)):
	case expires.IsZero():
		text = setField(text, place, "expires", `""`)
	default:
		text = setField(text, place, "expires", expires.Format(time.DateOnly))
	}
	return text
}

// These match a key with its value, and without the comment or comma that follows.
const quotedValue = `"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'`

var (
	blockPair = regexp.MustCompile(`^([^:]*:)(?:( +)(?:` + quotedValue + `|[^#\s]\S*(?: +[^#\s]\S*)*))?`)
	flowPair  = regexp.MustCompile(`^([^:]*:)(?:( *)(?:` + quotedValue + `|[^#\s,}]+(?: +[^#\s,}]+)*))?`)
)

// setField returns the text as it is if it cannot find the place.
func setField(text string, place int, key, value string) string {
	entry := approvalNode(text, place)
	if entry == nil {
		return text
	}
	pair, pattern := entry.Values[len(entry.Values)-1], blockPair
	at := indexOfKey(entry.Values, key)
	if at >= 0 {
		pair = entry.Values[at]
	}
	if entry.IsFlowStyle {
		pattern = flowPair
	}
	lines := strings.SplitAfter(text, "\n")
	position := pair.Key.GetToken().Position
	row := position.Line - 1
	runes := []rune(lines[row])
	column := min(position.Column-1, len(runes))
	before, rest := string(runes[:column]), string(runes[column:])
	found := pattern.FindStringSubmatch(rest)
	if found == nil {
		return text
	}
	after := rest[len(found[0]):]
	switch {
	case at >= 0:
		lines[row] = before + found[1] + strings.Repeat(" ", max(len(found[2]), 1)) + value + after
	case entry.IsFlowStyle:
		lines[row] = before + found[0] + ", " + key + ": " + value + after
	default:
		lines = slices.Insert(lines, row+1, strings.Repeat(" ", column)+key+": "+value+"\n")
	}
	return strings.Join(lines, "")
}

func approvalNode(text string, place int) *ast.MappingNode {
	pairs, skipped := topLevel(text, "wildcards", place)
	place -= skipped
	at := indexOfKey(pairs, "wildcards")
	if at < 0 {
		return nil
	}
	list, ok := pairs[at].Value.(*ast.SequenceNode)
	if !ok || place >= len(list.Values) {
		return nil
	}
	entry, _ := list.Values[place].(*ast.MappingNode)
	return entry
}

func indexOfKey(pairs []*ast.MappingValueNode, key string) int {
	return slices.IndexFunc(pairs, func(pair *ast.MappingValueNode) bool { return strings.EqualFold(pair.Key.GetToken().Value, key) })
}
