package draft

import (
	"slices"
	"strings"
	"sync"

	"mqttaudit/internal/topic"
)

// fewNames are tried one by one.
const fewNames = 256

// names is a set of topics that is searched from a filter's rarest level, as a tree would visit every device for +/+/NAME/#.
// The tree is for filters whose levels are all common.
type names struct {
	all     []string
	byLevel map[level][]string
	tree    func() *topic.Tree
	// first is a topic that each filter searched for so far matches, or empty if it matches none.
	first map[string]string
}

type level struct {
	depth int
	text  string
}

func newNames(all []string) *names {
	n := &names{all: all, byLevel: map[level][]string{}, first: map[string]string{}}
	n.tree = sync.OnceValue(func() *topic.Tree { return topic.NewTree(all) })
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
	search := func(test func(name string) bool) bool {
		if len(candidates) > fewNames {
			return n.tree().Any(path, func(id int32) bool { return test(n.all[id]) })
		}
		return slices.ContainsFunc(candidates, func(name string) bool { return topic.Match(path, name) && test(name) })
	}
	first, known := n.first[path]
	if !known {
		search(func(name string) bool {
			first = name
			return true
		})
		n.first[path] = first
	}
	return first != "" && (test(first) || search(test))
}
