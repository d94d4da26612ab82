package access

import (
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// GrantSet is Grants, indexed.
type GrantSet struct {
	grants Grants
	index  *index
	depth  int // the most levels of a filter or hole
}

// Set indexes the grants.
func (gs Grants) Set() *GrantSet {
	s := &GrantSet{grants: gs}
	for i, g := range gs {
		s.index = s.index.with(&rule{path: g.Filter, rank: i}, 0)
		s.depth = max(s.depth, g.depth())
	}
	return s
}

func (g Grant) depth() int {
	depth := strings.Count(g.Filter, "/")
	for _, hole := range g.Except {
		depth = max(depth, strings.Count(hole, "/"))
	}
	return depth + 1
}

func (g Grant) allows(name string) bool {
	return topic.Match(g.Filter, name) && !topic.MatchAny(g.Except, name)
}

// covering reports whether one of the grants whose filter may cover a path passes a test.
func (s *GrantSet) covering(path string, test func(i int) bool) bool {
	for _, list := range s.index.search(nil, Who{}, asTopic(path), true) {
		if slices.ContainsFunc(list, func(ru *rule) bool { return test(ru.rank) }) {
			return true
		}
	}
	return false
}

// Allows reports whether a topic is granted.
func (s *GrantSet) Allows(name string) bool {
	return s.covering(name, func(i int) bool { return s.grants[i].allows(name) })
}

// Beyond lists filters, each with some topic that the grants allow and the others do not. All such topics are in them.
func (gs Grants) Beyond(others Grants) (paths []string) {
	set := others.Set()
	for _, g := range gs {
		if set.lacks(g, g.Filter) {
			paths = append(paths, g.Filter)
			continue
		}
		for ru := range overlapping(set.index, g.Filter) {
			for _, hole := range others[ru.rank].Except {
				if part, ok := topic.Intersect(hole, g.Filter); ok && set.lacks(g, part) {
					paths = append(paths, part)
				}
			}
		}
	}
	return widest(paths)
}

// lacks tries the topics that stand for a path, as survey does: one of each length, with unnamed levels for the wildcards.
func (s *GrantSet) lacks(g Grant, path string) bool {
	name, open := strings.CutSuffix("/"+strings.ReplaceAll(path, "+", unnamed), "/#")
	for levels := strings.Count(name, "/"); ; levels++ {
		if len(name) > 1 && g.allows(name[1:]) && !s.Allows(name[1:]) {
			return true
		}
		if !open || levels > max(s.depth, g.depth()) {
			return false
		}
		name += "/" + unnamed
	}
}
