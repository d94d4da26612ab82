package rates

// tickStart is what a Counter has for a tick, apart from each topic's counts.
type tickStart struct {
	dir               directory
	dirty             bool
	overflow, unnamed Sum
}

func (c *Counter) beginTick() tickStart {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := tickStart{dir: c.directory, dirty: c.dirty, overflow: c.overflow, unnamed: c.unnamed}
	c.dirty = false
	c.overflow, c.unnamed = Sum{}, Sum{}
	return start
}

// drained is one topic's counts since the last tick.
type drained struct {
	Sum
	at  uint16 // in its chunk
	qos QoSSet
}

// drain appends and resets the counts of a chunk's topics that have had a message,
// or whose QoS is not the known one. One chunk holds up counting only briefly.
func (c *Counter) drain(into []drained, chunk int, known []QoSSet) []drained {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries := c.entries[chunk]
	for i, qos := range known {
		e := &entries[i]
		if e.messages == 0 && e.qos == qos {
			continue
		}
		sum := Sum{Messages: uint64(e.messages), PayloadBytes: e.payload, WireBytes: e.payload + uint64(e.overhead)}
		into = append(into, drained{Sum: sum, at: uint16(i), qos: e.qos})
		e.messages = 0
		e.payload = 0
		e.overhead = 0
	}
	return into
}
