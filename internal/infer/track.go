package infer

import (
	"math"
	"slices"
)

// fit is an account of one direction of a connection.
type fit struct {
	framing
	parts []part
}

// part is the messages that one filter brings.
type part struct {
	*candidate // what it adds to the parts before it
	// whole is all that the filter matches, where that is more.
	whole *candidate
	qos1  bool
	// members is the size of the share group that takes turns at the filter, or 0.
	members int
}

func (p part) matched() *candidate {
	if p.whole != nil {
		return p.whole
	}
	return p.candidate
}

// tracker follows a counter along the sums of a fit's messages.
type tracker struct {
	fit
	trace *Trace
	// queues is each part's messages that are not yet summed, and last the ones that are acknowledged.
	queues  [][]int32
	indexes []int32 // the messages that are
	sums    []int   // before each of them, and after the last

	keepsPath bool
	path      [][]int // the offsets that each reading allows; none if it was missed
}

// newTracker takes over the memory of the one before.
func (a *Analysis) newTracker(f fit, acked []int32) *tracker {
	t := &a.tracker
	*t = tracker{fit: f, trace: a.trace, queues: t.queues[:0], sums: append(t.sums[:0], 0), indexes: t.indexes[:0]}
	for _, p := range f.parts {
		t.queues = append(t.queues, a.messagesOf(p.candidate))
	}
	t.queues = append(t.queues, acked)
	return t
}

// sumUntil takes in the messages before an index.
func (t *tracker) sumUntil(end int32) {
	for {
		first, index := -1, end
		for q, queue := range t.queues {
			if len(queue) > 0 && queue[0] < index {
				first, index = q, queue[0]
			}
		}
		if first < 0 {
			return
		}
		t.queues[first] = t.queues[first][1:]
		size := t.ackBytes()
		if first < len(t.parts) {
			size = t.trace.packet(t.trace.messages[index], t.form(t.parts[first].qos1))
			size += records(size) * t.added
		}
		t.indexes = append(t.indexes, index)
		t.sums = append(t.sums, t.sums[len(t.sums)-1]+size)
	}
}

// sumsIn is the values that the sum takes in a window.
func (t *tracker) sumsIn(w window) []int {
	t.sumUntil(w.to)
	from, _ := slices.BinarySearch(t.indexes, w.from)
	to, _ := slices.BinarySearch(t.indexes, w.to)
	return t.sums[from : to+1]
}

// outcome counts the readings that a fit does not explain, and those that it needs a control packet for.
type outcome struct{ misses, controls int }

// follow keeps the offsets, counter less sum, that every reading so far allows.
// After a miss it tries the new ones beside the old. It gives up beyond a limit of misses.
func (t *tracker) follow(s series, windows []window, limit int) (o outcome) {
	var trusted, fresh, next []int
	controls := t.controls()
	for k, count := range s.counts {
		sums := t.sumsIn(windows[s.first+k])
		next = next[:0]
		for _, control := range controls {
			next = survivors(next, trusted, count, control, sums)
			if len(next) == 0 {
				next = survivors(next, fresh, count, control, sums)
			}
			if len(next) > 0 {
				o.controls += min(control, 1)
				break
			}
		}
		if t.keepsPath {
			t.path = append(t.path, slices.Clone(next))
		}
		fresh = fresh[:0]
		if len(next) > 0 {
			trusted, next = next, trusted
			continue
		}
		o.misses += min(k, 1)
		if o.misses > limit {
			break
		}
		for _, sum := range sums {
			fresh = append(fresh, count-sum)
		}
	}
	return o
}

// survivors keeps the offsets that lead to one of the sums. Offsets fall as sums rise, so one pass finds them all.
func survivors(kept, offsets []int, count, control int, sums []int) []int {
	if len(offsets) == 0 {
		return kept
	}
	i, _ := slices.BinarySearch(sums, count-offsets[0]-control)
	for _, offset := range offsets {
		wanted := count - offset - control
		for i < len(sums) && sums[i] < wanted {
			i++
		}
		if i < len(sums) && sums[i] == wanted {
			kept = append(kept, offset+control)
		}
	}
	return kept
}

// positions is how many messages each reading had counted, or -1. It works back
// from the end, where the fewest offsets are left, and takes the earliest of equals.
func (t *tracker) positions(s series) []int {
	positions := slices.Repeat([]int{-1}, len(t.path))
	offset := math.MinInt / 2
	for k, offsets := range slices.Backward(t.path) {
		switch {
		case len(offsets) == 0:
			continue
		case slices.Contains(offsets, offset):
		case slices.Contains(offsets, offset-t.pingBytes()):
			offset -= t.pingBytes()
		default:
			offset = slices.Max(offsets)
		}
		positions[k], _ = slices.BinarySearch(t.sums, s.counts[k]-offset)
	}
	return positions
}
