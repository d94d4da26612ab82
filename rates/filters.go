package rates

import "mqttaudit/internal/topic"

// Load is the traffic on a set of topics. Rate is the mean of the whole run.
type Load struct {
	Topics int `json:"topics"`
	Sum
	Rate     float64 `json:"rate"`
	PeakRate float64 `json:"peak_rate"` // the busiest second
	Windows  Windows `json:"windows"`
}

// class is a set of filters: its parent's, and one more. Topics that match the
// same filters share a class, so totals for any number of filters take one
// pass over the topics and one over the classes. Class 0 is the empty set.
type class struct{ parent, filter int32 }

// filterSet is the filters whose load is followed.
type filterSet struct {
	ids     map[string]int32
	index   topic.Index[int32]
	peaks   []float64 // per filter
	carried []Sum     // per filter: the messages of topics that have been forgotten
	classes []class
	classID map[class]int32
	second  []uint32 // per class: messages in the slice being summed
	sums    []uint32 // per filter: scratch for notePeaks
}

func (f *filterSet) reset() {
	*f = filterSet{ids: map[string]int32{}, classes: []class{{}}, classID: map[class]int32{}, second: []uint32{0}}
}

func (f *filterSet) refine(parent, filter int32) int32 {
	c := class{parent, filter}
	id, ok := f.classID[c]
	if !ok {
		id = int32(len(f.classes))
		f.classID[c], f.classes, f.second = id, append(f.classes, c), append(f.second, 0)
	}
	return id
}

// notePeaks hands the counts in f.second to the filters, and clears them.
func (f *filterSet) notePeaks(s *slice) {
	if s.total.messages == 0 {
		return
	}
	for id := len(f.classes) - 1; id > 0; id-- { // children come after their parents
		c := f.classes[id]
		f.second[c.parent] += f.second[id]
		f.sums[c.filter] += f.second[id]
	}
	for id, messages := range f.sums {
		f.peaks[id] = max(f.peaks[id], s.peak(messages))
	}
	clear(f.second)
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
		peak, carried := 0.0, Sum{}
		if id, ok := old.ids[path]; ok {
			peak, carried = old.peaks[id], old.carried[id]
		}
		id := int32(len(f.ids))
		f.ids[path], f.peaks, f.carried, f.sums = id, append(f.peaks, peak), append(f.carried, carried), append(f.sums, 0)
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
		s := &m.history.slices[i]
		s.each(func(topic int, c cell) { f.second[m.records.class(topic)] += c.messages })
		f.notePeaks(s)
	}
}

type tally struct {
	topics int
	Sum
	windows [numWindows]cell
}

func (t *tally) merge(o *tally) {
	t.topics += o.topics
	t.Add(o.Sum)
	for w := range t.windows {
		t.windows[w].add(o.windows[w])
	}
}

// loads follows the paths and returns their loads, in the same order.
func (m *Meter) loads(paths []string) []Load {
	if len(paths) == 0 {
		return nil
	}
	m.follow(paths, &m.filters)
	f := &m.filters
	byClass, byFilter := make([]tally, len(f.classes)), make([]tally, len(f.ids))
	for i := range m.dir.count {
		if sum := m.records.sum(i); sum.Messages > 0 {
			t := &byClass[m.records.class(i)]
			t.topics++
			t.Add(sum)
		}
	}
	var seconds [numWindows]float64
	done := 0 // the windows nest, so each slice is read once
	for w := range numWindows {
		var recent []slice
		recent, seconds[w] = m.history.window(w)
		for i := 0; w > 0 && i < len(byClass); i++ {
			byClass[i].windows[w] = byClass[i].windows[w-1]
		}
		for _, s := range recent[:len(recent)-done] {
			s.each(func(topic int, c cell) { byClass[m.records.class(topic)].windows[w].add(c) })
		}
		done = len(recent)
	}
	for id := len(f.classes) - 1; id > 0; id-- {
		byClass[f.classes[id].parent].merge(&byClass[id])
		byFilter[f.classes[id].filter].merge(&byClass[id])
	}

	loads := make([]Load, len(paths))
	for i, path := range paths {
		id := f.ids[path]
		t, load := &byFilter[id], &loads[i]
		*load = Load{Topics: t.topics, Sum: t.Sum}
		load.Add(f.carried[id])
		load.Rate = m.rate(load.Messages)
		load.PeakRate = max(f.peaks[id], load.Rate)
		for w := range numWindows {
			*load.Windows.At(w) = t.windows[w].over(seconds[w])
		}
	}
	return loads
}
