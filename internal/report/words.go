package report

import (
	"slices"
	"strings"

	"mqttaudit/internal/show"
)

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

// when is the text if the condition holds, and otherwise empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func count[T any](list []T, holds func(T) bool) int {
	n := 0
	for _, item := range list {
		if holds(item) {
			n++
		}
	}
	return n
}

// some is a count with its noun, or empty for none.
func some(n int, noun string) string { return when(n > 0, show.Plural(n, noun)) }
