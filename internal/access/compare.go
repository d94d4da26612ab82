package access

import (
	"strings"

	"mqttaudit/internal/topic"
)

// GrantSet is Grants, indexed.
type GrantSet struct {
	grants []indexedGrant
	index  *index
	depth  int // the most levels of a filter or hole
}

type indexedGrant struct {
	filter string
	holes  Paths
	depth  int
}

// Set indexes the grants.
func (gs Grants) Set() *GrantSet {
	s := &GrantSet{grants: make([]indexedGrant, len(gs))}
	for i, g := range gs {
		s.grants[i] = g.indexed()
		s.index = s.index.with(&rule{path: g.Filter, rank: i}, 0)
		s.depth = max(s.depth, s.grants[i].depth)
	}
	return s
}

// Size counts the filters and their holes.
func (gs Grants) Size() (n int) {
	for _, g := range gs {
		n += 1 + len(g.Except)
	}
	return n
}

func (g Grant) indexed() indexedGrant {
	slashes := strings.Count(g.Filter, "/")
	for _, hole := range g.Except {
		slashes = max(slashes, strings.Count(hole, "/"))
	}
	return indexedGrant{g.Filter, NewPaths(g.Except), slashes + 1}
}

func (g indexedGrant) allows(name string) bool {
	return topic.Match(g.filter, name) && !g.holes.matches(name)
}

func (g indexedGrant) includes(other indexedGrant) bool {
	if !topic.Covers(g.filter, other.filter) {
		return false
	}
	for hole := range g.holes.within(other.filter) {
		if !other.holes.Covers(hole) {
			return false
		}
	}
	return true
}

// Allows reports whether a topic is granted.
func (s *GrantSet) Allows(name string) bool {
	return s.index.anyOver(name, func(ru *rule) bool { return s.grants[ru.rank].allows(name) })
}

// Beyond lists filters, each with some topic that the grants allow and the others do not. All such topics are in them.
func (gs Grants) Beyond(others Grants) (paths []string) {
	set := others.Set()
	for _, grant := range gs {
		g := grant.indexed()
		if set.lacks(g, g.filter) {
			paths = append(paths, g.filter)
			continue
		}
		for ru := range overlapping(set.index, g.filter) {
			for hole := range set.grants[ru.rank].holes.within(g.filter) {
				if set.lacks(g, hole) {
					paths = append(paths, hole)
				}
			}
		}
	}
	return widest(paths)
}

// Meets reports whether both allow some topic.
func (gs Grants) Meets(others Grants) bool {
	set := others.Set()
	for _, grant := range gs {
		g := grant.indexed()
		for ru := range overlapping(set.index, g.filter) {
			other := set.grants[ru.rank]
			both, _ := topic.Intersect(g.filter, other.filter)
			if anyTopic(both, max(g.depth, other.depth), func(name string) bool { return g.allows(name) && other.allows(name) }) {
				return true
			}
		}
	}
	return false
}

func (s *GrantSet) lacks(g indexedGrant, path string) bool {
	return anyTopic(path, max(s.depth, g.depth), func(name string) bool { return g.allows(name) && !s.Allows(name) })
}

// anyTopic tries the topics that stand for a path, as survey does: one of each length, with unnamed levels for the wildcards.
// No rule has more levels than depth.
func anyTopic(path string, depth int, test func(name string) bool) bool {
	name, open := strings.CutSuffix("/"+strings.ReplaceAll(path, "+", unnamed), "/#")
	for levels := strings.Count(name, "/"); ; levels++ {
		if len(name) > 1 && test(name[1:]) {
			return true
		}
		if !open || levels > depth {
			return false
		}
		name += "/" + unnamed
	}
}
