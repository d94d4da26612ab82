package infer

import (
	"slices"
)

const (
	// minFit is the share of the busy readings that must agree for a fit to count, and highFit for high confidence.
	minFit, highFit = 0.75, 0.95
	// highMargin is how many more misses every rival must have: three readings, at both slacks.
	highMargin = 6
	// fewMessages is too few for high confidence.
	fewMessages = 5
	// varied is how many different steps a counter must take for no other topics to add up to it by chance.
	varied = 12
	// maxTiePaths is how many of a tie's filters are named.
	maxTiePaths = 8
)

// busy is the number of readings at which the counter rose by more than a ping, or should have.
func (s *search) busy() (n int) {
	for k, left := range s.rest(s.best.fit) {
		if left != s.steps[k] || left != 0 && !s.best.control().is(left) {
			n++
		}
	}
	return n
}

// agreement is the share of the busy readings that the best fit explains.
func (s *search) agreement() float64 {
	return max(0, 1-float64(s.best.lost)/float64(max(1, s.busy())))
}

// carries reports whether there is a fit with messages in it.
func (s *search) carries() bool { return len(s.best.parts) > 0 && s.agreement() >= minFit }

func (s *search) flow() Flow {
	flow := Flow{Bytes: s.total(), Fit: s.agreement()}
	if s.carries() {
		flow.Overhead = s.best.added + int(s.best.form(false))
	}
	switch {
	case s.best.lost == 0 || s.total() == 0:
		flow.Explained = 1
	case flow.Fit >= minFit:
		over := 0
		for _, left := range s.rest(s.best.fit) {
			if !s.best.control().is(left) {
				over += left
			}
		}
		flow.Explained = max(0, 1-float64(max(over, 0))/float64(s.total()))
	}
	return flow
}

// verdict is how one part of the best fit stands against its rivals.
type verdict struct {
	confidence Confidence
	showsQoS   bool
	tie        Tie
	equals     []*candidate // the others in the tie
}

func (s *search) judge(i int) verdict {
	p := s.best.parts[i]
	margin, equals := s.rivals(i)
	v := verdict{confidence: Low, showsQoS: s.showsQoS(i), equals: equals}
	if len(equals) > 0 {
		v.tie.Count = 1 + len(equals)
		for _, c := range append([]*candidate{p.matched()}, equals[:min(len(equals), maxTiePaths-1)]...) {
			v.tie.Paths = append(v.tie.Paths, s.name(c.topics).Path)
		}
		slices.Sort(v.tie.Paths)
		return v
	}
	messages := s.count(p.candidate)
	exact := s.agreement() >= highFit && s.best.loss <= s.total()/4
	switch {
	case !s.distinctive(p):
	case exact && margin >= highMargin+s.best.misses && messages >= fewMessages:
		v.confidence = High
	case margin >= 2+s.best.misses && messages >= 2 && len(s.steps) >= 2*minIntervals:
		v.confidence = Medium
	}
	return v
}

// rivals puts every other filter, and none, in the place of a part. It returns
// how many more misses the best of them has, and the filters that are as good as the part.
func (s *search) rivals(i int) (margin int, equals []*candidate) {
	if s.possible == nil {
		s.findPossible()
	}
	p := s.best.parts[i]
	others := slices.Delete(slices.Clone(s.best.parts), i, i+1)
	limit := 2*s.best.misses + highMargin
	margin = s.score(fit{s.best.framing, others}, limit).misses - s.best.misses
	framings := []framing{s.best.framing}
	if len(others) == 0 {
		framings = s.framings
	}
	size := s.size(p.candidate, s.best.framing, p.qos1)
	all := s.topicsOf(s.best.parts...)
	sameTopics := func(q part) bool {
		return all.covers(q.matched()) && s.topicsOf(append(slices.Clip(others), q)...).covers(p.matched())
	}
	rivals := s.additions(others, func(c *candidate) bool { return c != p.matched() && s.size(c, s.best.framing, true) >= size/2 })
	if p.members > 0 {
		for q := range s.shares() {
			if q.whole != p.whole {
				rivals = append(rivals, q)
			}
		}
	}
	for _, q := range rivals {
		misses := hopeless
		for _, f := range framings {
			for _, q.qos1 = range s.qosChoices(q.candidate, f) {
				if s.resembles(q, f, p, size) && !sameTopics(q) {
					misses = min(misses, s.score(fit{f, append(slices.Clip(others), q)}, limit).misses)
				}
			}
		}
		margin = min(margin, misses-s.best.misses)
		if misses <= s.best.misses+s.best.misses/4 && !slices.Contains(equals, q.matched()) {
			equals = append(equals, q.matched())
		}
	}
	return margin, equals
}

// resembles reports whether a rival has about the bytes of a part, and at most
// times a running total that the part has near then too. Only such a one is worth tracking.
func (s *search) resembles(rival part, f framing, p part, size int) bool {
	if abs(s.size(rival.candidate, f, rival.qos1)-size) > size/10+2*s.edge(p.candidate) {
		return false
	}
	mine, theirs := s.row(p.candidate), s.row(rival.candidate)
	as, rivalAs := s.best.form(p.qos1), f.form(rival.qos1)
	// Twins on the two sides of a reading differ there, and are level again soon after.
	gap, level, unlike := 0, [2]int{}, 0
	for k := range mine {
		if mine[k].records == 0 && theirs[k].records == 0 {
			continue
		}
		gap += mine[k].bytes(as, s.best.added) - theirs[k].bytes(rivalAs, f.added)
		if gap == level[0] || gap == level[1] {
			unlike = max(0, unlike-1)
		} else {
			unlike++
		}
		if gap != level[0] {
			level = [2]int{gap, level[0]}
		}
		if unlike > highMargin+s.best.misses && mine[k].records < 4 {
			return false
		}
	}
	return true
}

// showsQoS reports whether the part fits clearly worse at the other QoS.
func (s *search) showsQoS(i int) bool {
	// A subscription identifier adds what QoS 1 does. Only a client that sends nothing but pings cannot be at QoS 1.
	if s.best.identifies() && !s.best.parts[i].qos1 && s.reverse > (s.best.controls+2)*s.best.pingBytes() {
		return false
	}
	for _, f := range s.variants(s.best.parts) {
		if f.parts[i].qos1 == s.best.parts[i].qos1 {
			continue
		}
		if other := s.score(f, s.best.misses+2); other.misses <= s.best.misses+2 && other.controls <= s.best.controls+2 {
			return false
		}
	}
	return true
}

// distinctive is false for a counter so regular that several other topics could add up to a part.
func (s *search) distinctive(p part) bool {
	steps := map[int]bool{}
	for _, l := range s.row(p.candidate) {
		steps[l.bytes(0, 0)] = true
	}
	if len(steps) >= varied || s.resizes(p.candidate) >= fewMessages {
		return true
	}
	own, all, others := s.row(p.candidate), s.topicsOf(s.best.parts...), 0
	for _, c := range s.possible {
		if len(c.topics) == 1 && !all.covers(c) && fitsInside(s.row(c), own) {
			others += s.size(c, s.best.framing, true)
		}
	}
	return others < s.size(p.candidate, s.best.framing, false)*9/10
}

// resizes counts the messages that differ in size from their topic's one before.
func (s *search) resizes(c *candidate) (n int) {
	last := map[uint16]int32{}
	for _, i := range s.messagesOf(c) {
		m := s.trace.messages[i]
		if before, seen := last[m.topic]; seen && before != m.body {
			n++
		}
		last[m.topic] = m.body
	}
	return n
}

// fitsInside reports whether one row nearly always has no more bytes than another.
func fitsInside(small, large []load) bool {
	busy, over := 0, 0
	for k := range small {
		busy += int(min(small[k].records, 1))
		if small[k].packets[0] > large[k].packets[0]+longestAckSize*small[k].records {
			over++
		}
	}
	return over <= busy/4
}

// rough falls back on volume, for a connection that fits nothing to the byte.
// It returns the known topics if their volume agrees. Otherwise volume can
// tell apart only filters that take most of the traffic.
func (s *search) rough(known *candidate) (best *candidate, explained float64) {
	const (
		stretch  = 8 // readings that are compared at once
		maxError = 0.15
	)
	if len(s.steps) < stretch || len(s.candidates) == 0 {
		return nil, 0
	}
	least := maxError
	for i, c := range append([]*candidate{known}, s.candidates...) {
		if i > 0 && (best == known || c.total.packets[0] < s.candidates[0].total.packets[0]/2 || s.count(c) < 10*fewMessages) {
			break
		}
		for _, f := range s.variants([]part{{candidate: c}}) {
			loss := 0
			for steps := range slices.Chunk(s.rest(f), stretch) {
				loss += abs(sum(steps))
			}
			if e := float64(loss) / float64(s.total()); e < least {
				best, least = c, e
			}
		}
	}
	return best, 1 - least
}
