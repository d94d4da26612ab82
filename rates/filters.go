package rates

import "mqttaudit/internal/topic"

// class is a set of filters: its parent's, and one more. Topics that match the
// same filters share a class, so totals for any number of filters take one
// pass over the topics and one over the classes. Class 0 is the empty set.
type class struct{ parent, filter int32 }

// filterSet is the filters whose load is followed.
type filterSet struct {
	ids     map[string]int32
	index   topic.Index[int32]
	peaks   []float64 // per filter
	heard   []heard   // per filter
	carried []Sum     // per filter: the messages of topics that have been forgotten
	classes []class
	classID map[class]int32
	counts  []uint32 // per class: messages in the slice being summed
	sums    []uint32 // per filter: scratch for notePeaks
}

func (f *filterSet) reset() {
	*f = filterSet{ids: map[string]int32{}, classes: []class{{}}, classID: map[class]int32{}, counts: []uint32{0}}
}

func (f *filterSet) refine(parent, filter int32) int32 {
	c := class{parent, filter}
	id, ok := f.classID[c]
	if !ok {
		id = int32(len(f.classes))
		f.classID[c] = id
		f.classes = append(f.classes, c)
		f.counts = append(f.counts, 0)
	}
	return id
}

// notePeaks hands the counts in f.counts to the filters, and clears them.
func (f *filterSet) notePeaks(s *slice) {
	if s.total.messages == 0 {
		return
	}
	for id := len(f.classes) - 1; id > 0; id-- { // children come after their parents
		c := f.classes[id]
		f.counts[c.parent] += f.counts[id]
		f.sums[c.filter] += f.counts[id]
	}
	for id, messages := range f.sums {
		f.peaks[id] = max(f.peaks[id], s.peak(messages))
		if messages > 0 {
			f.heard[id].last = max(f.heard[id].last, s.end.UnixMilli())
		}
	}
	clear(f.counts)
	clear(f.sums)
}

// classify adds the index's filters to the classes of the topics from first on.
func (m *Meter) classify(index *topic.Index[int32], first int) {
	if len(m.filters.ids) == 0 {
		return
	}
	var matched []int32
	for i := first; i < m.dir.count; i++ {
		matched = index.Match(matched[:0], m.dir.name(i))
		for _, filter := range matched {
			m.records.setClass(i, m.filters.refine(m.records.class(i), filter))
		}
	}
}

// Follow starts to track each path's busiest second, and may forget paths that
// are not listed. For the time before, a new path's peak comes from the
// history, and is a lower bound once that has merged.
func (m *Meter) Follow(paths []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.filters
	if len(old.ids) > 2*len(paths)+1000 { // mostly filters that nobody holds any more
		m.filters.reset()
		for i := range m.dir.count {
			m.records.setClass(i, 0)
		}
	}
	m.follow(paths, &old)
}

// follow adds paths, with what an earlier set knew of them.
func (m *Meter) follow(paths []string, old *filterSet) {
	f := &m.filters
	var added topic.Index[int32]
	before := len(f.ids)
	for _, path := range paths {
		if _, ok := f.ids[path]; ok {
			continue
		}
		peak := 0.0
		carried := Sum{}
		last := heard{from: m.history.earliest()}
		if id, ok := old.ids[path]; ok {
			peak = old.peaks[id]
			carried = old.carried[id]
			last = old.heard[id]
		}
		id := int32(len(f.ids))
		f.ids[path] = id
		f.peaks = append(f.peaks, peak)
		f.carried = append(f.carried, carried)
		f.heard = append(f.heard, last)
		f.sums = append(f.sums, 0)
		f.index.Add(path, id)
		if m.dir.count > 0 {
			added.Add(path, id)
		}
	}
	if len(f.ids) == before {
		return
	}
	m.classify(&added, 0)
	for i := range m.history.slices {
		m.notePastPeaks(f, &m.history.slices[i])
	}
}

// notePastPeaks is notePeaks for a slice that is already in the history.
func (m *Meter) notePastPeaks(f *filterSet, s *slice) {
	s.each(func(topic int, c cell) { f.counts[m.records.class(topic)] += c.messages })
	f.notePeaks(s)
}
