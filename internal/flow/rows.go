package flow

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/alike"
	"mqttaudit/internal/topic"
)

// row is clients with the same mark, which are drawn as one.
type row struct {
	Node
	members []*client
	links   []Link
}

// join lays clients out in at most so many rows, and links them to the branches. It also counts those with nothing to show.
func (b *branches) join(clients []client, room int) (nodes []Node, links []Link, quiet int) {
	var shown []*client
	for i := range clients {
		if c := &clients[i]; c.mark != Fine || slices.ContainsFunc(c.wires, b.shows) {
			shown = append(shown, c)
		}
	}
	rows := fit(group(shown, len(shown) > room), room)
	for _, r := range rows {
		r.links = b.linksOf(r)
	}
	slices.SortStableFunc(rows, func(x, y *row) int {
		return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.middle(), y.middle()))
	})
	for i, r := range rows {
		nodes = append(nodes, r.Node)
		for _, l := range r.links {
			l.Client = i
			links = append(links, l)
		}
	}
	return nodes, links, len(clients) - len(shown)
}

func (b *branches) shows(w wire) bool {
	return w.mark != Fine || !topic.IsSystem(w.path) && (w.due > 0 || !b.measured)
}

// group gives each client a row or, if they are crowded, each kind of client.
func group(clients []*client, crowded bool) (rows []*row) {
	type key struct {
		kind string
		mark Mark
	}
	byKey := map[key]*row{}
	for _, c := range clients {
		k := key{c.name, c.mark}
		if crowded {
			k.kind = alike.Kind(c.name)
		}
		r := byKey[k]
		if r == nil {
			r = &row{Node: Node{Name: c.name, Mark: c.mark}}
			byKey[k] = r
			rows = append(rows, r)
		} else {
			r.Name = k.kind
		}
		r.add(c)
	}
	return rows
}

func (r *row) add(c *client) {
	r.members = append(r.members, c)
	r.Clients++
	for _, w := range c.wires {
		r.Rate += w.rate
		r.Unmeasured = r.Unmeasured || w.unmeasured && !topic.IsSystem(w.path)
	}
}

// fit keeps the marked rows and the heaviest. Those with no room share a Rest for each mark, so that no fault is hidden among the fine.
func fit(rows []*row, room int) []*row {
	slices.SortFunc(rows, func(x, y *row) int {
		return cmp.Or(cmp.Compare(y.Mark, x.Mark), cmp.Compare(y.Rate, x.Rate), y.Clients-x.Clients, strings.Compare(x.Name, y.Name))
	})
	if len(rows) <= room {
		return rows
	}
	var byMark [Broken + 1][]*row
	for _, r := range rows {
		byMark[r.Mark] = append(byMark[r.Mark], r)
	}
	// The marks take turns, so that a hundred faults still leave the historian its row.
	var seats [Broken + 1]int
	for turn := 0; room > 0; turn++ {
		if mark := Broken - Mark(turn%len(seats)); seats[mark] < len(byMark[mark]) {
			seats[mark]++
			room--
		}
	}
	var kept []*row
	for mark, list := range byMark {
		if len(list) == seats[mark] {
			kept = append(kept, list...)
			continue
		}
		rest := &row{Node: Node{Kind: Rest, Mark: Mark(mark)}}
		for _, r := range list[seats[mark]-1:] {
			for _, c := range r.members {
				rest.add(c)
			}
		}
		kept = append(append(kept, list[:seats[mark]-1]...), rest)
	}
	return kept
}

// linksOf has one link for each branch and mark. It is inferred only if all that it stands for is.
func (b *branches) linksOf(r *row) (links []Link) {
	var reached []reach
	var own []Link
	for _, c := range r.members {
		own = own[:0]
		for _, w := range c.wires {
			if !b.shows(w) {
				continue
			}
			reached = b.reached(reached[:0], w.path)
			for _, to := range reached {
				if l, drawn := b.link(w, to, len(reached)); drawn {
					own = merge(own, l)
				}
			}
		}
		for _, l := range own {
			l.Clients, l.First = 1, c.name
			links = merge(links, l)
		}
	}
	return links
}

func (b *branches) link(w wire, to reach, among int) (l Link, drawn bool) {
	l = Link{Branch: to.branch, Rate: w.due * to.share, Mark: w.mark, Inferred: w.inferred}
	branch := b.nodes[to.branch]
	if w.brokenAt != "" && among > 1 && !topic.Match(branch.Name, w.brokenAt) {
		l.Mark = Fine
	}
	// A branch that is there for another's fault carries nothing to this client.
	return l, !b.measured || branch.Rate > 0 || l.Mark == Broken
}

func merge(links []Link, l Link) []Link {
	i := slices.IndexFunc(links, func(old Link) bool { return old.Branch == l.Branch && old.Mark == l.Mark })
	if i < 0 {
		return append(links, l)
	}
	links[i].Clients += l.Clients
	links[i].Rate += l.Rate
	links[i].Inferred = links[i].Inferred && l.Inferred
	return links
}

// middle is the mean row of its branches. Rows in that order cross the fewest links.
func (r *row) middle() (sum float64) {
	for _, l := range r.links {
		sum += float64(l.Branch) / float64(len(r.links))
	}
	return sum
}
