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
	active := make([]bool, m.dir.count)
	idle := m.dir.count
	for _, s := range m.history.slices {
		s.each(func(i int, _ cell) {
			if !active[i] {
				active[i] = true
				idle--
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
	old := c.directory
	moved := make([]int32, len(active))
	c.directory = directory{}
	c.nameEnd = 0
	c.entrySlab, c.nameSlab = nil, nil // or they would keep old chunks alive
	c.slots = makeTable[uint64](1 << bits.Len(uint(old.count)))
	kept := 0
	for i := range old.count {
		e := old.entry(i)
		if i < len(active) {
			moved[i] = -1
			if !active[i] && e.messages == 0 {
				continue
			}
			moved[i] = int32(kept)
			kept++
		}
		into := c.find(old.nameOf(e), c.hash(old.nameOf(e)))
		into.qos = e.qos
		into.messages = e.messages
		into.overhead = e.overhead
		into.payload = e.payload
	}
	dir := c.directory
	dir.count = kept // the next tick takes in the rest
	return dir, moved
}

// renumber builds new records, and so leaves those that Views read as they are.
func (m *Meter) renumber(dir directory, moved []int32) {
	old := m.records
	m.dir = dir
	m.records = records{}
	m.records.grow(len(dir.entries))
	m.topics = 0
	for from, to := range moved {
		sum := old.sum(from)
		class := old.class(from)
		if to < 0 {
			m.filters.carry(class, sum)
			continue
		}
		chunk := m.records.writable(int(to >> chunkBits))
		chunk.add(int(to&chunkMask), sum)
		chunk.qos[to&chunkMask] = old.qos(from)
		m.records.setClass(int(to), class)
		if sum.Messages > 0 {
			m.topics++
		}
	}
	m.history.renumber(moved, len(dir.entries))
}

// carry keeps a forgotten topic's messages in the filters of its class.
func (f *filterSet) carry(class int32, sum Sum) {
	for id := range f.filtersOf(int(class)) {
		carried := f.carried[int32(id)]
		carried.Add(sum)
		f.carried[int32(id)] = carried
	}
	f.leave(class)
}

func (h *history) renumber(moved []int32, chunks int) {
	h.spare = nil
	for i := range h.slices {
		s := &h.slices[i]
		cells := make([]*cellChunk, chunks)
		s.each(func(topic int, _ cell) {
			from, at := s.cells[topic>>chunkBits], topic&chunkMask
			to := moved[topic]
			if cells[to>>chunkBits] == nil {
				cells[to>>chunkBits] = new(cellChunk)
			}
			cells[to>>chunkBits].add(int(to&chunkMask), from.messages.at(at), from.bytes.at(at))
		})
		s.cells = cells
	}
}
