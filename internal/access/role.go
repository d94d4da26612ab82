package access

import (
	"errors"
	"strings"
	"sync"

	"mqttaudit/internal/topic"
)

// maxSlashes is the most that Mosquitto takes in a topic or filter.
const maxSlashes = 200

// rule allows or denies some actions on a path.
type rule struct {
	path    string
	applies [actions]bool
	allow   bool
	// pattern is set for a pattern line of an ACL file.
	pattern bool
	// template is set if the path has a %c or %u that may stand for the client.
	template bool
	// rank is its place in its role. The lowest that matches decides.
	rank int
	line Line
}

// role is rules that are checked together.
type role struct {
	name  string
	rules []*rule
	// literal has the rules for subscribing to exactly one filter. They outrank the others.
	literal map[string]*rule
	// noWildcards refuses every filter with a wildcard, from Mosquitto 2.1 on.
	noWildcards bool
	// depth is the most levels that a rule has.
	depth int

	// The indexes are built on first use: most logins of a large file are not connected.
	indexed        sync.Once
	allows, denies [actions]*index
	sorted         sync.Once
	grants         []*rule // by path
}

// add gives the role a rule that ranks after those that it has.
func (ro *role) add(ru *rule) {
	ru.rank = len(ro.rules)
	ro.rules = append(ro.rules, ru)
	ro.depth = max(ro.depth, strings.Count(ru.path, "/")+1)
}

// index returns the rules that allow an action, or those that deny it. It is nil if there are none.
func (ro *role) index(a Action, allow bool) *index {
	ro.indexed.Do(func() {
		for _, ru := range ro.rules {
			kind := &ro.denies
			if ru.allow {
				kind = &ro.allows
			}
			for action, applies := range ru.applies {
				if applies {
					kind[action] = kind[action].with(ru, 0)
				}
			}
		}
	})
	if allow {
		return ro.allows[a]
	}
	return ro.denies[a]
}

// checkPath says why Mosquitto does not take a path in a rule, without quoting it.
func checkPath(path string) error {
	switch {
	case path == "":
		return errors.New("the topic is missing")
	case len(path) > topic.MaxLength:
		return errors.New("the topic is longer than 65535 bytes")
	case strings.Count(path, "/") > maxSlashes:
		return errors.New("the topic has more than 201 levels")
	}
	for level := range strings.SplitSeq(strings.TrimSuffix("/"+path, "/#"), "/") {
		if level != "+" && strings.ContainsAny(level, "+#") {
			return errors.New("+ and # must each fill a level of the topic, and # must come last (a comment needs a line of its own)")
		}
	}
	return nil
}
