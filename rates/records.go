package rates

import "slices"

// recordChunk is the figures of chunkSize topics for the whole run.
type recordChunk struct {
	messages, payload column
	overhead          column // wire bytes that are not payload
	qos               [chunkSize]QoSSet
}

func (c *recordChunk) sum(i int) Sum {
	payload := c.payload.at(i)
	return Sum{Messages: c.messages.at(i), PayloadBytes: payload, WireBytes: payload + c.overhead.at(i)}
}

func (c *recordChunk) add(i int, s Sum) {
	c.messages.add(i, s.Messages)
	c.payload.add(i, s.PayloadBytes)
	c.overhead.add(i, s.WireBytes-s.PayloadBytes)
}

// records is what the Meter keeps of each topic. Views share its chunks, so a
// chunk is copied before its first change after a View was taken.
type records struct {
	chunks []*recordChunk
	shared []bool // per chunk
	// classes is apart from the chunks, so that following a filter copies nothing.
	classes []*[chunkSize]int32
}

func (r *records) grow(chunks int) {
	for len(r.chunks) < chunks {
		r.chunks = append(r.chunks, new(recordChunk))
		r.shared = append(r.shared, false)
		r.classes = append(r.classes, new([chunkSize]int32))
	}
}

func (r *records) sum(topic int) Sum { return r.chunks[topic>>chunkBits].sum(topic & chunkMask) }

func (r *records) qos(topic int) QoSSet { return r.chunks[topic>>chunkBits].qos[topic&chunkMask] }

func (r *records) class(topic int) int32 { return r.classes[topic>>chunkBits][topic&chunkMask] }

func (r *records) setClass(topic int, class int32) {
	r.classes[topic>>chunkBits][topic&chunkMask] = class
}

// share returns the chunks as they are now, which will never change.
func (r *records) share() []*recordChunk {
	for i := range r.shared {
		r.shared[i] = true
	}
	return slices.Clone(r.chunks)
}

// writable returns a chunk that no View reads.
func (r *records) writable(chunk int) *recordChunk {
	if r.shared[chunk] {
		c := r.chunks[chunk]
		r.chunks[chunk] = &recordChunk{c.messages.clone(), c.payload.clone(), c.overhead.clone(), c.qos}
		r.shared[chunk] = false
	}
	return r.chunks[chunk]
}
