package rates

import "math/bits"

// fewIdle is too few idle topics to be worth forgetting.
const fewIdle = 10_000

// ForgetIdle drops the topics that have had no message in the 15-minute window,
// if they are many and a third of all, so that topics which come and go take
// flat memory. Their messages stay in the totals and in the followed filters.
func (m *Meter) ForgetIdle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dir.count < fewIdle {
		return
	}
	active, idle := make([]bool, m.dir.count), m.dir.count
	for _, s := range m.history.slices {
		s.each(func(i int, _ cell) {
			if !active[i] {
				active[i], idle = true, idle-1
			}
		})
	}
	if idle >= max(fewIdle, m.dir.count/3) {
		m.renumber(m.Counter.keep(active))
	}
}

// keep rebuilds the table with the active topics and any counted since. It
// returns the new directory, and each old topic's new index or -1.
func (c *Counter) keep(active []bool) (directory, []int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, moved := c.directory, make([]int32, len(active))
	c.directory, c.nameEnd, c.slots = directory{}, 0, make([]uint64, 1<<bits.Len(uint(old.count)))
	kept := 0
	for i := range old.count {
		e := old.entry(i)
		if i < len(active) {
			if moved[i] = -1; !active[i] && e.messages == 0 {
				continue
			}
			moved[i] = int32(kept)
			kept++
		}
		into := c.find(old.nameOf(e), c.hash(old.nameOf(e)))
		into.qos, into.messages, into.overhead, into.payload = e.qos, e.messages, e.overhead, e.payload
	}
	dir := c.directory
	dir.count = kept // the next tick takes in the rest
	return dir, moved
}

func (m *Meter) renumber(dir directory, moved []int32) {
	records := m.records
	m.dir, m.records, m.topics = dir, make([]*[chunkSize]record, len(dir.entries)), 0
	for i := range m.records {
		m.records[i] = new([chunkSize]record)
	}
	for i, to := range moved {
		r := records[i>>chunkBits][i&(chunkSize-1)]
		if to >= 0 {
			*m.record(int(to)) = r
			m.topics += int(min(r.Messages, 1))
			continue
		}
		for id := r.class; id != 0; id = m.filters.classes[id].parent {
			m.filters.carried[m.filters.classes[id].filter].Add(r.Sum)
		}
	}
	m.history.spare = nil
	for i := range m.history.slices {
		s := &m.history.slices[i]
		cells := make([]*cellChunk, len(m.records))
		s.each(func(topic int, c cell) {
			to := moved[topic]
			if cells[to>>chunkBits] == nil {
				cells[to>>chunkBits] = new(cellChunk)
			}
			cells[to>>chunkBits][to&(chunkSize-1)] = c
		})
		s.cells = cells
	}
}
