package infer

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

const (
	// maxWide is the most candidates of more than one topic. Those with more + levels are left out first.
	maxWide = 5000
	maxPlus = 3
	// maxLevels is how deep in a topic a wildcard is tried.
	maxLevels = 12
)

// candidate is the topics that one filter matches.
type candidate struct {
	topics []int32 // in order
	total  load    // between the first reading and the last

	// Made when first needed.
	messages []int32
	row      []load // between each reading and the next
}

// findCandidates lists every set of topics that a filter picks out, the largest load first.
func (a *Analysis) findCandidates() {
	g := generator{levels: make([][]string, len(a.trace.names)), seen: map[string]bool{}}
	a.candidates = nil
	var all []int32
	for id, name := range a.trace.names {
		a.candidates = append(a.candidates, &candidate{topics: []int32{int32(id)}})
		if !topic.IsSystem(name) {
			g.levels[id] = strings.SplitN(name, "/", maxLevels)
			all = append(all, int32(id))
		}
	}
	a.single = slices.Clone(a.candidates)
	for i, m := range a.trace.messages {
		c := a.single[m.topic]
		c.messages = append(c.messages, int32(i))
		if i >= a.cuts[0] && i < a.cuts[len(a.cuts)-1] {
			l := a.trace.load(m)
			c.total.add(&l, 1)
		}
	}
	for plus := range maxPlus + 1 {
		g.descend(all, 0, plus)
	}
	for _, topics := range g.sets {
		a.candidates = append(a.candidates, a.candidate(topics))
	}
	slices.SortStableFunc(a.candidates, func(x, y *candidate) int { return cmp.Compare(y.total.packets[0], x.total.packets[0]) })
}

func (a *Analysis) candidate(topics []int32) *candidate {
	c := &candidate{topics: topics}
	for _, id := range topics {
		c.total.add(&a.single[id].total, 1)
	}
	return c
}

// generator walks the filters that match more than one topic.
type generator struct {
	levels [][]string // by topic
	seen   map[string]bool
	sets   [][]int32
}

// descend goes on from a filter's first levels, which match these topics.
func (g *generator) descend(topics []int32, depth, plusLeft int) {
	if len(topics) < 2 || len(g.sets) >= maxWide {
		return
	}
	var ended, deeper []int32
	var order []string
	children := map[string][]int32{}
	for _, id := range topics {
		if len(g.levels[id]) == depth {
			ended = append(ended, id)
			continue
		}
		level := g.levels[id][depth]
		if children[level] == nil {
			order = append(order, level)
		}
		children[level] = append(children[level], id)
		deeper = append(deeper, id)
	}
	g.add(topics)
	g.add(ended)
	for _, level := range order {
		g.descend(children[level], depth+1, plusLeft)
	}
	if plusLeft > 0 && len(order) > 1 {
		g.descend(deeper, depth+1, plusLeft-1)
	}
}

func (g *generator) add(topics []int32) {
	key, _ := binary.Append(nil, binary.LittleEndian, topics)
	if len(topics) > 1 && !g.seen[string(key)] {
		g.seen[string(key)] = true
		g.sets = append(g.sets, topics)
	}
}

func (a *Analysis) messagesOf(c *candidate) []int32 {
	if c.messages == nil {
		for _, id := range c.topics {
			c.messages = append(c.messages, a.single[id].messages...)
		}
		slices.Sort(c.messages)
	}
	return c.messages
}

func (a *Analysis) rowOf(c *candidate) []load {
	if c.row == nil {
		c.row = make([]load, len(a.cuts)-1)
		for _, i := range a.messagesOf(c) {
			if k := a.interval[i]; k >= 0 {
				l := a.trace.load(a.trace.messages[i])
				c.row[k].add(&l, 1)
			}
		}
	}
	return c.row
}

// without is c less the topics of some parts. It is c itself if they have none in common, and nil if none is left.
func (a *Analysis) without(c *candidate, parts []part) *candidate {
	taken := func(id int32) bool { return slices.ContainsFunc(parts, func(p part) bool { return p.has(id) }) }
	if len(parts) == 0 || !slices.ContainsFunc(c.topics, taken) {
		return c
	}
	left := slices.DeleteFunc(slices.Clone(c.topics), taken)
	if len(left) == 0 {
		return nil
	}
	return a.candidate(left)
}

func (c *candidate) has(id int32) bool {
	_, found := slices.BinarySearch(c.topics, id)
	return found
}
