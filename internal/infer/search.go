package infer

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxFilters is the most filters that are looked for in one direction of a connection.
	maxFilters = 6
	// beam is how many unfinished fits of each size are carried on with.
	beam = 40
	// A search is bounded, in comparisons of a candidate with a reading.
	leastEffort, effortPerCandidate = 2_000_000, 600
)

// search looks for the fit of one direction of a connection. Comparing the bytes
// between readings is quick and rough, and picks the fits that are then tracked exactly.
type search struct {
	*Analysis
	series
	steps    []int // the bytes between readings
	framings []framing
	widest   framing // the one of them that makes the most of a message
	acked    []int32 // messages of the other direction that this one acknowledges
	acks     []int   // how many of them are between readings
	reverse  int     // the other direction's bytes

	possible []*candidate // those that never need more bytes than there were
	work     int

	best  scored
	bound int // the loss that a fit must beat to be tracked
}

// scored is a fit, and how it fared.
type scored struct {
	fit
	loss int
	// misses adds up those at both slacks, and lost is those at the loose one.
	misses, lost, controls int
}

const hopeless = math.MaxInt / 4

func (a *Analysis) newSearch(s series, framings []framing, acked []int32, reverse int) *search {
	n := len(s.counts) - 1
	x := &search{Analysis: a, series: s, framings: framings, acked: acked, reverse: reverse, steps: make([]int, n), acks: make([]int, n)}
	for k := range x.steps {
		x.steps[k] = s.counts[k+1] - s.counts[k]
	}
	for _, i := range acked {
		if k := int(a.interval[i]) - s.first; k >= 0 && k < n {
			x.acks[k]++
		}
	}
	x.widest = slices.MaxFunc(framings, bySize)
	x.widest.v5 = true
	x.best = scored{misses: hopeless, lost: hopeless}
	return x
}

func bySize(f, g framing) int { return cmp.Compare(f.added, g.added) }

func (s *search) row(c *candidate) []load { return s.rowOf(c)[s.first:][:len(s.steps)] }

// size is a candidate's bytes over the series.
func (s *search) size(c *candidate, f framing, qos1 bool) int {
	return s.loadOf(c).bytes(f.form(qos1), f.added)
}

func (s *search) loadOf(c *candidate) *load {
	if len(s.steps) == len(s.cuts)-1 {
		return &c.total
	}
	if over := (span{s.first, len(s.steps)}); c.partialOver != over {
		c.partial, c.partialOver = totalOf(s.row(c)), over
		s.work += len(s.steps)
	}
	return &c.partial
}

// findPossible leaves out the candidates that have messages where the counter stood still, or rose too little.
func (s *search) findPossible() {
	const allowed = 2 // such readings
	least := slices.MinFunc(s.framings, bySize)
	least.v5 = false
	type room struct{ interval, bytes int } // with the intervals beside it
	var still intervals
	var rooms []room
	for k := 1; k < len(s.steps)-1; k++ {
		if bytes := s.counts[k+2] - s.counts[k-1]; bytes == 0 {
			still.add(s.first + k)
		} else {
			rooms = append(rooms, room{k, bytes})
		}
	}
	// The tightest first, so that few are looked at.
	slices.SortFunc(rooms, func(x, y room) int { return cmp.Compare(x.bytes, y.bytes) })
	s.possible = make([]*candidate, 0, 64)
	for _, c := range s.candidates {
		size := s.size(c, least, false)
		if size == 0 || size > s.total()+s.total()/4+s.edge(c) {
			continue
		}
		row := s.row(c)
		over, peak := c.busy.shared(still), c.peak.bytes(0, least.added)
		for _, r := range rooms {
			if over > allowed || r.bytes >= peak {
				break
			}
			if row[r.interval].bytes(0, least.added) > r.bytes {
				over++
			}
		}
		if over <= allowed {
			s.possible = append(s.possible, c)
		}
	}
}

// edge is the bytes of two of a candidate's usual messages, by which the ends of a series may be off.
func (s *search) edge(c *candidate) int {
	return 2 * int(c.usual)
}

// qosChoices is QoS 0, and QoS 1 too if that differs and the other direction has room for the acknowledgements.
func (s *search) qosChoices(c *candidate, f framing) []bool {
	l := s.loadOf(c)
	acks := int(l.packets[asQoS1]-l.packets[0]) / 2
	if acks == 0 || s.reverse < (acks-2)*f.ackBytes()*2/3 {
		if f.qos2 {
			return nil
		}
		return eitherQoS[:1]
	}
	if f.qos2 {
		return eitherQoS[1:]
	}
	return eitherQoS
}

var eitherQoS = []bool{false, true}

// score tracks a fit, unless it misses more than a limit.
func (s *search) score(f fit, limit int) scored {
	t := s.newTracker(f, s.acked)
	tight := t.follow(s.series, s.tight, limit)
	loose := tight
	if tight.misses > 0 && tight.misses <= limit {
		loose = t.follow(s.series, s.loose, limit-tight.misses)
	}
	s.work += 8 * len(t.sums)
	return scored{fit: f, misses: tight.misses + loose.misses, lost: loose.misses, controls: loose.controls}
}

// variants is some parts in every framing, and at every QoS.
func (s *search) variants(parts []part) (all []fit) {
	for _, f := range s.framings {
		lists := [][]part{nil}
		for i, p := range parts {
			var longer [][]part
			for _, list := range lists {
				for _, p.qos1 = range s.qosChoices(p.candidate, f) {
					// Beyond three filters, the later ones have one QoS.
					if i < 3 || p.qos1 == list[i-1].qos1 || len(s.qosChoices(p.candidate, f)) == 1 {
						longer = append(longer, append(slices.Clip(list), p))
					}
				}
			}
			lists = longer
		}
		for _, list := range lists {
			all = append(all, fit{f, list})
		}
	}
	return all
}

// try tracks the variants of some parts, the nearest first, and keeps the best fit so far.
func (s *search) try(parts []part) {
	var near []scored
	for _, f := range s.variants(parts) {
		near = append(near, scored{fit: f, loss: s.loss(f)})
	}
	slices.SortStableFunc(near, func(x, y scored) int { return cmp.Compare(x.loss, y.loss) })
	for _, v := range near {
		if s.best.misses == 0 || v.loss > 2*near[0].loss+len(s.steps) {
			return
		}
		if got := s.score(v.fit, s.best.misses-1); got.misses < s.best.misses {
			got.loss = v.loss
			s.best = got
		}
	}
}

// done reports whether more searching is of no use. A fit that only a late reading spoils gets less of it.
func (s *search) done() bool {
	effort := leastEffort + effortPerCandidate*len(s.candidates)
	return s.best.misses == 0 || s.work > effort || s.best.lost == 0 && s.work > effort/4
}

// onlyControl reports whether the counter rises by nothing but pings, and acknowledgements of what went the other way.
func (s *search) onlyControl() bool {
	for _, plain := range s.framings {
		for _, f := range plain.usual().withLongAcks() {
			other := func(step int) bool { return step%f.ackBytes() != 0 && step%f.ackBytes() != f.pingBytes() }
			if s.total() < s.reverse && !slices.ContainsFunc(s.steps, other) {
				return true
			}
		}
	}
	return false
}
