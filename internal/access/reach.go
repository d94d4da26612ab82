package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Rule allows or denies the topics of a filter. With no Filter it is the default, for the topics that no rule matches.
type Rule struct {
	Filter string
	Allow  bool
}

// ReadRules lists the rules that decide what the client may read of a path, each cut down to that path.
// The first that matches a topic decides, and the last is the default.
func (c *Client) ReadRules(path string) []Rule {
	return c.rulesOn(Read, path, func(int) bool { return true })
}

// rulesOn leaves out the roles from the first whose rules are more than can be afforded.
func (c *Client) rulesOn(a Action, path string, afford func(rules int) bool) (list []Rule) {
	if c.rules.format == "" || c.barred != "" {
		return []Rule{{Allow: c.barred == ""}}
	}
	for _, ro := range c.roles {
		lists := c.candidates(c.candidates(nil, ro.index(a, false), path), ro.index(a, true), path)
		if slices.ContainsFunc(lists, func(rules []*rule) bool { return !afford(len(rules)) }) {
			return append(list, Rule{})
		}
		near := slices.Concat(lists...)
		slices.SortFunc(near, func(a, b *rule) int { return cmp.Compare(a.rank, b.rank) })
		for _, ru := range near {
			own, applies := c.pathOf(ru)
			if shared, overlaps := topic.Intersect(own, path); applies && overlaps {
				list = append(list, Rule{shared, ru.allow})
			}
		}
	}
	return append(list, Rule{Allow: c.byDefault(a, path).allow})
}

// Writable lists, in order, filters that cover all that any client may publish to. A level with %c or %u is a +.
func (r *Rules) Writable() []string {
	if r.format == "" || r.byDefault[Write] {
		return []string{"#"}
	}
	paths := map[string]bool{}
	for ro := range r.rolesInUse() {
		for _, ru := range ro.rules {
			if ru.allow && ru.applies[Write] {
				paths[ru.forAnyone()] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

func (r *Rules) rolesInUse() map[*role]bool {
	roles := map[*role]bool{}
	for name, l := range r.logins {
		if l.disabled {
			continue
		}
		for _, ro := range r.For(Who{User: name}).roles {
			roles[ro] = true
		}
	}
	if r.patterns != nil {
		roles[r.patterns] = true
	}
	return roles
}

func (ru *rule) forAnyone() string {
	if !ru.template {
		return ru.path
	}
	levels := strings.Split(ru.path, "/")
	for i, level := range levels {
		if strings.Contains(level, "%c") || strings.Contains(level, "%u") {
			levels[i] = "+"
		}
	}
	return strings.Join(levels, "/")
}
