package infer

import (
	"cmp"
	"slices"
)

// run looks for ever more filters, the largest first.
func (s *search) run() {
	s.try(nil)
	if s.done() || s.onlyControl() {
		return
	}
	s.findPossible()
	s.bound = s.total()
	starts := [][]part{nil}
	for size := 1; size <= maxFilters && len(starts) > 0; size++ {
		for _, start := range starts {
			s.finish(start)
			if s.done() {
				return
			}
		}
		if size == 2 {
			s.tryShares()
		}
		starts = s.grow(starts)
	}
}

// additions lists what each possible filter would add to some parts.
// A broker sends one copy of a message that two filters match, or two.
func (s *search) additions(parts []part, wanted func(*candidate) bool) (all []part) {
	taken := s.topicsOf(parts...)
	all = make([]part, 0, 64)
	for _, c := range s.possible {
		if !wanted(c) {
			continue
		}
		s.work += len(c.topics)
		switch left := s.without(c, taken); left {
		case c, nil:
			all = append(all, part{candidate: c})
		default:
			s.work += 4 * len(s.steps)
			all = append(all, part{candidate: left, whole: c}, part{candidate: c})
		}
	}
	return all
}

// finish tries the one more part that leaves the least over.
func (s *search) finish(start []part) {
	// opening is a variant of the start, and the bytes that one more part must have.
	type opening struct {
		fit
		rest              []int
		loss, least, most int
	}
	var openings []opening
	least := hopeless
	for _, f := range s.variants(start) {
		rest := s.rest(f)
		total, pings, most := sum(rest), 0, f.control().most
		for _, left := range rest {
			pings += min(max(left, 0), most)
		}
		// What lies on the wrong side of a reading cancels out in the total.
		if slack := min(s.bound, total/8+s.total()/100); shortfall(rest) < s.bound {
			openings = append(openings, opening{f, rest, s.loss(f), total - slack - pings, total + slack})
			least = min(least, total-slack-pings)
		}
	}
	more := s.additions(start, func(c *candidate) bool { return s.size(c, s.widest, true)+s.edge(c) >= least })
	// The nearest first, so that the bound soon spares the others.
	slices.SortStableFunc(openings, func(x, y opening) int { return cmp.Compare(x.loss, y.loss) })
	var found []part
	for _, o := range openings {
		s.work += 4 * len(more)
		for _, p := range more {
			edge := s.edge(p.candidate)
			if s.size(p.candidate, o.framing, true) < o.least-edge || s.size(p.candidate, o.framing, false) > o.most+edge {
				continue
			}
			for _, p.qos1 = range s.qosChoices(p.candidate, o.framing) {
				if loss := s.lossWith(o.rest, o.framing, p); loss < s.bound {
					s.bound, found = loss, append(slices.Clip(start), p)
				}
			}
		}
	}
	if found != nil {
		s.try(found)
	}
}

// grow adds a part to each unfinished fit, and keeps those that leave the most even rest.
func (s *search) grow(starts [][]part) (grown [][]part) {
	type option struct {
		parts  []part
		spread int
	}
	f := s.likelyFraming()
	var options []option
	for _, start := range starts {
		if s.done() {
			return nil
		}
		rest := s.rest(fit{f, start})
		total := sum(rest)
		large := func(c *candidate) bool { return s.size(c, f, false)*(maxFilters+1-len(start)) >= total }
		for _, p := range s.additions(start, large) {
			if !slices.ContainsFunc(start, func(q part) bool { return q.candidate == p.candidate }) {
				options = append(options, option{append(slices.Clip(start), p), s.spread(rest, total, f, p.candidate)})
			}
		}
	}
	slices.SortStableFunc(options, func(x, y option) int { return cmp.Compare(x.spread, y.spread) })
	for i, o := range options {
		if i == 0 || o.spread != options[i-1].spread || len(o.parts) == 1 { // else the same parts in another order, or twins
			grown = append(grown, o.parts)
		}
	}
	return grown[:min(len(grown), beam)]
}

// likelyFraming is near enough to rank unfinished fits by. It errs on the small side.
func (s *search) likelyFraming() framing {
	if s.framings[0].tls == 0 && s.best.tls > 0 && len(s.best.parts) > 0 {
		return framing{tls: tls13, added: tls13, ack: ackSize}
	}
	return s.framings[0]
}
