package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// branches is the middle column, by name. A Rest comes last.
type branches struct {
	nodes    []Node
	measured bool
}

// branchesOf names at most so many. Those that are silent because of a fault take the place of the quietest.
func branchesOf(r *model.Result, room int, m marks, sides ...[]client) *branches {
	b := &branches{measured: len(r.ByBranch) > 0 && r.Totals.Seconds > 0}
	var live []Node
	for _, t := range r.ByBranch {
		if b.measured {
			live = append(live, Node{Name: t.Filter, Rate: float64(t.Messages) / r.Totals.Seconds})
		}
	}
	var wanted []string
	for _, f := range m["silent-branch"] {
		wanted = append(wanted, f.filter)
	}
	for _, clients := range sides {
		wanted = b.appendWanted(wanted, clients)
	}
	silent := branchesFor(wanted, live, room-min(len(live), room/2))
	b.nodes = slices.Concat(live[:min(len(live), room-len(silent))], silent)
	slices.SortFunc(b.nodes, func(x, y Node) int { return strings.Compare(x.Name, y.Name) })

	rest := Node{Kind: Rest, Rate: r.Totals.Rate}
	for i := range b.nodes {
		n := &b.nodes[i]
		rest.Rate -= n.Rate
		if slices.ContainsFunc(m["silent-branch"], func(f subject) bool { return topic.Overlap(f.filter, n.Name) }) {
			n.Mark = Broken
		}
	}
	const negligible = 0.005 // of the traffic; rounding leaves less
	if b.measured && rest.Rate > negligible*r.Totals.Rate {
		b.nodes = append(b.nodes, rest)
	} else if len(b.nodes) == room && slices.ContainsFunc(wanted, func(path string) bool { return !overlaps(b.nodes, path) }) {
		b.nodes = append(b.nodes, Node{Kind: Rest})
	}
	return b
}

// appendWanted appends the paths that need a branch even if they carry nothing.
func (b *branches) appendWanted(paths []string, clients []client) []string {
	for _, c := range clients {
		for _, w := range c.wires {
			if w.mark == Broken || !b.measured {
				paths = append(paths, w.path)
			}
		}
	}
	return paths
}

// branchesFor makes up branches for the paths that no live one overlaps, the most wanted first.
func branchesFor(paths []string, live []Node, room int) (made []Node) {
	demand := map[string]int{}
	for _, path := range paths {
		if !topic.IsSystem(path) && !overlaps(live, path) {
			demand[branchOf(path)]++
		}
	}
	// Deeper ones come first, so that site/# is drawn as a link to each of them.
	names := slices.SortedFunc(maps.Keys(demand), func(x, y string) int {
		return cmp.Or(topic.Literals(y)-topic.Literals(x), demand[y]-demand[x], strings.Compare(x, y))
	})
	for _, name := range names {
		if len(made) < room && !overlaps(made, name) {
			made = append(made, Node{Name: name})
		}
	}
	return made
}

func overlaps(nodes []Node, path string) bool {
	return slices.ContainsFunc(nodes, func(n Node) bool { return topic.Overlap(n.Name, path) })
}

// branchOf keeps a path's first two levels, as far as they have no wildcard.
func branchOf(path string) string {
	branch := ""
	for range 2 {
		level, rest, more := strings.Cut(path, "/")
		if topic.HasWildcard(level) {
			break
		}
		if !more {
			return branch + level
		}
		branch, path = branch+level+"/", rest
	}
	return branch + "#"
}

// reach is a branch that a wire touches, and its share of the wire's rate.
type reach struct {
	branch int
	share  float64
}

// reached appends the branches of a path. Its traffic is taken to be spread as theirs is.
func (b *branches) reached(list []reach, path string) []reach {
	total, inside := 0.0, false
	for i, n := range b.nodes {
		touches := n.Kind == Named && topic.Overlap(n.Name, path)
		if n.Kind == Rest {
			touches = !inside && !topic.IsSystem(path)
		}
		if touches {
			inside = inside || n.Kind == Named && topic.Covers(n.Name, path)
			list = append(list, reach{i, n.Rate})
			total += n.Rate
		}
	}
	for i := range list {
		if total > 0 {
			list[i].share /= total
		}
	}
	return list
}
