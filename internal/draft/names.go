package draft

import (
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// names is a set of topics that is searched from a filter's rarest level. A tree would visit every device for +/+/NAME/#.
type names struct {
	all     []string
	byLevel map[level][]string
	// first is a topic that each filter searched for so far matches, or empty if it matches none.
	first map[string]string
}

type level struct {
	depth int
	text  string
}

func newNames(all []string) *names {
	n := &names{all: all, byLevel: map[level][]string{}, first: map[string]string{}}
	for _, name := range all {
		for depth, text := range strings.Split(name, "/") {
			n.byLevel[level{depth, text}] = append(n.byLevel[level{depth, text}], name)
		}
	}
	return n
}

// any reports whether a topic that the path matches passes a test.
func (n *names) any(path string, test func(name string) bool) bool {
	candidates := n.all
	for depth, text := range strings.Split(path, "/") {
		if list := n.byLevel[level{depth, text}]; !topic.HasWildcard(text) && len(list) < len(candidates) {
			candidates = list
		}
	}
	if len(candidates) == 0 {
		return false
	}
	first, known := n.first[path]
	if !known {
		if i := slices.IndexFunc(candidates, func(name string) bool { return topic.Match(path, name) }); i >= 0 {
			first = candidates[i]
		}
		n.first[path] = first
	}
	return first != "" && (test(first) || slices.ContainsFunc(candidates, func(name string) bool { return topic.Match(path, name) && test(name) }))
}
