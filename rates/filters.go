package rates

import (
	"slices"

	"mqttaudit/internal/topic"
)

// filterSet is the filters whose load is followed.
type filterSet struct {
	ids       map[string]int32
	wildcards topic.Index[int32] // an exact path is found in ids
	peaks     []float64          // per filter
	heard     []heard            // per filter
	carried   map[int32]Sum      // by filter: the messages of topics that have been forgotten
	sums      []uint32           // per filter: scratch for notePeaks
	classTable
}

func (f *filterSet) reset() {
	*f = filterSet{ids: map[string]int32{}, carried: map[int32]Sum{}, classTable: newClassTable()}
}

// reserve spares an empty set from growing by steps, which leaves four times its size as garbage.
func (f *filterSet) reserve(n int) {
	f.ids = make(map[string]int32, n)
	f.peaks, f.heard = slices.Grow(f.peaks, n), slices.Grow(f.heard, n)
	f.sums = slices.Grow(f.sums, n)
	f.classes, f.counts = slices.Grow(f.classes, n), slices.Grow(f.counts, n)
}

// match appends the IDs of the filters that match a topic.
func (f *filterSet) match(found []int32, name string) []int32 {
	if id, ok := f.ids[name]; ok && !topic.HasWildcard(name) {
		found = append(found, id)
	}
	return f.wildcards.Match(found, name)
}

// notePeaks hands the counts in f.counts to the filters, and clears them.
func (f *filterSet) notePeaks(s *slice) { f.notePeaksFrom(0, s) }

// notePeaksFrom is notePeaks for the filters from an ID on.
func (f *filterSet) notePeaksFrom(first int, s *slice) {
	if s.total.messages == 0 {
		return
	}
	for i, messages := range f.counts {
		if messages > 0 && int(f.classes[i].newest) >= first {
			for id := range f.filtersOf(i) {
				f.sums[id] += messages
			}
		}
	}
	end := s.end.UnixMilli()
	for id := first; id < len(f.sums); id++ {
		if messages := f.sums[id]; messages > 0 {
			f.peaks[id] = max(f.peaks[id], s.peak(messages))
			f.heard[id].last = max(f.heard[id].last, end)
		}
	}
	clear(f.counts)
	clear(f.sums)
}

// classify adds the filters that match finds to the classes of the topics from first on,
// and reports whether any matched.
func (m *Meter) classify(match func([]int32, string) []int32, first int) (found bool) {
	if len(m.filters.ids) == 0 {
		return false
	}
	var matched []int32
	for i := first; i < m.dir.count; i++ {
		name := m.dir.name(i)
		matched = match(matched[:0], name)
		if len(matched) > 0 {
			m.records.setClass(i, m.filters.join(name, m.records.class(i), matched))
			found = true
		}
	}
	return found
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
	if before == 0 {
		f.reserve(len(paths))
	}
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
		if carried != (Sum{}) {
			f.carried[id] = carried
		}
		f.heard = append(f.heard, last)
		f.sums = append(f.sums, 0)
		if topic.HasWildcard(path) {
			f.wildcards.Add(path, id)
		}
		if before > 0 && m.dir.count > 0 {
			added.Add(path, id)
		}
	}
	if len(f.ids) == before {
		return
	}
	matchNew := added.Match
	if before == 0 {
		matchNew = f.match
	}
	if m.classify(matchNew, 0) {
		for i := range m.history.slices {
			m.notePastPeaks(f, before, &m.history.slices[i])
		}
	}
}

// notePastPeaks is notePeaksFrom for a slice that is already in the history.
func (m *Meter) notePastPeaks(f *filterSet, first int, s *slice) {
	s.each(func(topic int, c cell) { f.counts[m.records.class(topic)] += c.messages })
	f.notePeaksFrom(first, s)
}
