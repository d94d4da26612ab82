package infer

import "math/bits"

// rest is the bytes between readings that a fit leaves over.
func (s *search) rest(f fit) []int {
	rest, ack := make([]int, len(s.steps)), f.ackBytes()
	for k := range rest {
		rest[k] = s.steps[k] - s.acks[k]*ack
	}
	for _, p := range f.parts {
		as, row := f.form(p.qos1), s.row(p.candidate)
		for k := range row {
			rest[k] -= row[k].bytes(as, f.added)
		}
	}
	s.work += len(rest) * (1 + len(f.parts))
	return rest
}

// lossOf counts a ping as next to nothing.
func (c control) lossOf(left int) int {
	if c.is(left) {
		return 1
	}
	return abs(left)
}

// loss is all that a fit is off by, between one reading and the next.
func (s *search) loss(f fit) (loss int) {
	control := f.control()
	for _, left := range s.rest(f) {
		loss += control.lossOf(left)
	}
	return loss
}

// lossWith is the loss once one more part is taken from the rest. It stops at the bound.
// Bytes on the wrong side of a reading cost next to nothing, or else topics
// of like sizes that stayed on its right side would beat the true ones.
func (s *search) lossWith(rest []int, f framing, p part) (loss int) {
	as, row, control := f.form(p.qos1), s.row(p.candidate), f.control()
	before, owed := 0, 0 // what the stretch before left over, and its loss unless this one makes up for it
	for k, left := range rest {
		left -= row[k].bytes(as, f.added)
		if both := before + left; owed > 1 && (both == 0 || control.is(both)) {
			loss, before, owed = loss+1, 0, 0
		} else {
			loss, before, owed = loss+owed, left, control.lossOf(left)
		}
		if loss >= s.bound {
			s.work += k
			return loss
		}
	}
	s.work += len(rest)
	return loss + owed
}

// shortfall is what a fit takes beyond the bytes that there were, on either side of a reading.
func shortfall(rest []int) (short int) {
	for k, left := range rest {
		if left < 0 {
			short += max(0, -left-max(0, rest[max(k-1, 0)], rest[min(k+1, len(rest)-1)]))
		}
	}
	return short
}

// spread is how uneven a rest is without a candidate. Taking more than there is counts for much more.
func (s *search) spread(rest []int, total int, f framing, c *candidate) (spread int) {
	mean := (total - s.size(c, f, false)) / len(rest)
	as, row := f.form(false), s.row(c)
	for k, left := range rest {
		left -= row[k].bytes(as, f.added)
		spread += abs(left-mean) + 2*(abs(left)-left)
	}
	s.work += len(rest)
	return spread
}

// abs does not branch, as signs that come at random would stall the processor.
func abs(n int) int {
	sign := n >> (bits.UintSize - 1)
	return (n ^ sign) - sign
}

func sum(values []int) (total int) {
	for _, v := range values {
		total += v
	}
	return total
}
