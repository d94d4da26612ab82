package capture

import (
	"bytes"
	"slices"
)

// boundary is where one direction's packets start, after skip bytes.
type boundary struct {
	skip int
	chain
}

func (h *half) findBoundary() boundary {
	if h.synced {
		return boundary{}
	}
	var data []byte
	var ends []int // of the segments
	for _, c := range h.held {
		if c.from == h {
			data = append(data, c.data...)
			ends = append(ends, len(data))
		}
	}
	// Senders write whole packets, so a segment's start is by far the likeliest place.
	for i := range ends {
		start := 0
		if i > 0 {
			start = ends[i-1]
		}
		c, ok := followChain(data, start, ends)
		startsConnection := h.opened && start == 0 && c.packets > 0
		if ok && (c.endsWithSegment || c.packets >= chainInMiddle || startsConnection) {
			return extendBack(data, boundary{start, c})
		}
	}
	for start := range data {
		if c, ok := followChain(data, start, ends); ok && c.convincing && c.packets >= chainInMiddle {
			return boundary{start, c}
		}
	}
	return boundary{skip: len(data)}
}

// extendBack adds the packets that lead up to a boundary, as far as their
// topics come again after it: those inside a payload would not.
func extendBack(data []byte, b boundary) boundary {
	for start := range b.skip {
		c, ok := followChain(data[:b.skip], start, []int{b.skip})
		if ok && c.endsWithSegment && len(c.topics) > 0 && b.hasTopics(c.topics) {
			b.skip = start
			b.notV5 = b.notV5 || c.notV5
			break
		}
	}
	return b
}

func (c *chain) hasTopics(names [][]byte) bool {
	for _, name := range names {
		if !slices.ContainsFunc(c.topics, func(known []byte) bool { return bytes.Equal(known, name) }) {
			return false
		}
	}
	return true
}
