package rules

import (
	"strings"

	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

// vocabulary is the levels of the live topics, without their numbers. Most quiet
// filters have a word that nothing is like, and it rules those out cheaply.
type vocabulary struct {
	seen     map[string]bool
	misspelt map[string]bool // whether a word that was not seen is like one that was
}

const maxWords = 2000

func stem(level string) string { return strings.TrimRight(level, "0123456789") }

func (v vocabulary) add(name string) {
	for level := range strings.SplitSeq(name, "/") {
		if len(v.seen) < maxWords && !v.seen[stem(level)] {
			v.seen[stem(level)] = true
		}
	}
}

// worthAligning holds for a wildcard whose words are all live, and for any filter with one misspelt word.
func (v vocabulary) worthAligning(path string) bool {
	unseen := make([]string, 0, 16) // of a fixed size, so that it stays on the stack
	for level := range strings.SplitSeq(path, "/") {
		if !topic.HasWildcard(level) && !v.seen[stem(level)] {
			unseen = append(unseen, stem(level))
		}
	}
	if len(v.seen) == maxWords || len(unseen) != 1 {
		return topic.HasWildcard(path) && (len(unseen) == 0 || len(v.seen) == maxWords)
	}
	misspelt, known := v.misspelt[unseen[0]]
	if !known && len(v.misspelt) < maxWords/10 {
		for word := range v.seen {
			misspelt = misspelt || suggest.Misspelt(unseen[0], word)
		}
		v.misspelt[unseen[0]] = misspelt
	}
	return misspelt
}
