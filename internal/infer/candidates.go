package infer

import (
	"cmp"
	"encoding/binary"
	"math/bits"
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
	usual  int32   // the mean size of a message, at its largest
	// If from is set, this is its messages without those of less.
	from, less *candidate

	// Made when first needed.
	messages []int32
	row      []load    // between each reading and the next
	peak     load      // the largest of the row
	busy     intervals // where the row has messages

	// partial is its load over the last series that had only some of the readings.
	partial     load
	partialOver span
}

// span is a run of the stretches between readings.
type span struct{ first, length int }

// intervals is a set of the stretches between readings.
type intervals [(MaxReadings + 63) / 64]uint64

func (set *intervals) add(k int) { set[k/64] |= 1 << (k % 64) }

func (set *intervals) shared(other intervals) (n int) {
	for i := range set {
		n += bits.OnesCount64(set[i] & other[i])
	}
	return n
}

func (c *candidate) setUsual() {
	c.usual = int32(c.total.bytes(asV5|asQoS1, largest.added) / max(1, int(c.total.records)))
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
	for _, c := range a.single {
		c.setUsual()
	}
	for plus := range maxPlus + 1 {
		g.descend(all, 0, plus)
	}
	a.wide = map[string]*candidate{}
	for _, topics := range g.sets {
		c := a.candidate(topics)
		a.wide[string(keyOf(topics))] = c
		a.candidates = append(a.candidates, c)
	}
	slices.SortStableFunc(a.candidates, func(x, y *candidate) int { return cmp.Compare(y.total.packets[0], x.total.packets[0]) })
}

func (a *Analysis) candidate(topics []int32) *candidate {
	c := &candidate{topics: topics}
	for _, id := range topics {
		c.total.add(&a.single[id].total, 1)
	}
	c.setUsual()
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
	key := keyOf(topics)
	if len(topics) > 1 && !g.seen[string(key)] {
		g.seen[string(key)] = true
		g.sets = append(g.sets, topics)
	}
}

func keyOf(topics []int32) []byte {
	key := make([]byte, 0, 2*len(topics))
	for _, id := range topics {
		key = binary.LittleEndian.AppendUint16(key, uint16(id))
	}
	return key
}

// set finds or makes the candidate of some topics.
func (a *Analysis) set(topics []int32) *candidate {
	if len(topics) == 1 {
		return a.single[topics[0]]
	}
	if c := a.wide[string(keyOf(topics))]; c != nil {
		return c
	}
	return a.candidate(slices.Clone(topics))
}

func (a *Analysis) messagesOf(c *candidate) []int32 {
	switch {
	case c.messages != nil:
	case c.from != nil:
		shared := a.messagesOf(c.less)
		c.messages = slices.DeleteFunc(slices.Clone(a.messagesOf(c.from)), func(i int32) bool {
			if len(shared) == 0 || shared[0] != i {
				return false
			}
			shared = shared[1:]
			return true
		})
	default:
		for _, id := range c.topics {
			c.messages = append(c.messages, a.single[id].messages...)
		}
		slices.Sort(c.messages)
	}
	return c.messages
}

func (a *Analysis) rowOf(c *candidate) []load {
	if c.row == nil {
		a.fillRow(c)
	}
	return c.row
}

func (a *Analysis) fillRow(c *candidate) {
	c.row = a.newRow(c)
	for k := range c.row {
		if l := &c.row[k]; l.records > 0 {
			c.busy.add(k)
			c.peak.packets[0], c.peak.records = max(c.peak.packets[0], l.packets[0]), max(c.peak.records, l.records)
		}
	}
}

func (a *Analysis) newRow(c *candidate) []load {
	if c.from != nil {
		row, less := slices.Clone(a.rowOf(c.from)), a.rowOf(c.less)
		for k := range row {
			row[k].add(&less[k], -1)
		}
		return row
	}
	row := make([]load, len(a.cuts)-1)
	add := func(messages []int32) {
		for _, i := range messages {
			if k := a.interval[i]; k >= 0 {
				l := a.trace.load(a.trace.messages[i])
				row[k].add(&l, 1)
			}
		}
	}
	if c.messages != nil {
		add(c.messages)
		return row
	}
	for _, id := range c.topics {
		add(a.single[id].messages)
	}
	return row
}

// topicSet says for each topic whether it is in the set.
type topicSet []bool

func (a *Analysis) topicsOf(parts ...part) topicSet {
	set := make(topicSet, len(a.single))
	for _, p := range parts {
		for _, id := range p.matched().topics {
			set[id] = true
		}
	}
	return set
}

// covers reports whether the set has all of a candidate's topics.
func (set topicSet) covers(c *candidate) bool {
	return !slices.ContainsFunc(c.topics, func(id int32) bool { return !set[id] })
}

// without is c less some topics. It is c itself if it has none of them, and nil if none is left.
// Few of these are ever used, so each keeps the topics of c, and is worked out from c when it is needed.
func (a *Analysis) without(c *candidate, taken topicSet) *candidate {
	a.shared = a.shared[:0]
	for _, id := range c.topics {
		if taken[id] {
			a.shared = append(a.shared, id)
		}
	}
	switch len(a.shared) {
	case 0:
		return c
	case len(c.topics):
		return nil
	}
	left := &candidate{topics: c.topics, total: c.total, usual: c.usual, from: c, less: a.set(a.shared)}
	left.total.add(&left.less.total, -1)
	return left
}
