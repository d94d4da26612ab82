package capture

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/gopacket/gopacket/tcpassembly"
)

// oldestFirst orders connections from a map, so that one capture always gives one result.
func oldestFirst(conns iter.Seq[*conn]) []*conn {
	return slices.SortedFunc(conns, func(a, b *conn) int { return cmp.Compare(a.number, b.number) })
}

// flushedPiece is data that waited behind a lost segment.
type flushedPiece struct {
	from *half
	tcpassembly.Reassembly
}

// flush runs one of the assembler's flushes. Those go through a map, so what
// they give is collected, and then read in the order of the connections.
func (c *Capture) flush(run func()) {
	c.flushing = true
	run()
	c.flushing = false
	pieces := c.flushed
	c.flushed = nil
	slices.SortStableFunc(pieces, func(a, b flushedPiece) int {
		return cmp.Or(cmp.Compare(a.from.number, b.from.number), cmp.Compare(a.from.side, b.from.side))
	})
	for _, piece := range pieces {
		piece.from.take(piece.Reassembly)
	}
}

// collect copies the bytes, as the assembler uses its pages again.
func (h *half) collect(piece tcpassembly.Reassembly) {
	piece.Bytes = bytes.Clone(piece.Bytes)
	h.flushed = append(h.flushed, flushedPiece{h, piece})
}
