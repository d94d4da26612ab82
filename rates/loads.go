package rates

import "cmp"

// Load is the traffic on a set of topics. Rate is the mean of the whole run.
type Load struct {
	Topics int `json:"topics"`
	Sum
	Rate     float64 `json:"rate"`
	PeakRate float64 `json:"peak_rate"` // the busiest second
	Windows  Windows `json:"windows"`
}

// loadSet lets equal loads be one. Most filters on a large site match nothing, or a device that is like many others.
type loadSet map[Load]*Load

// maxLoadSet keeps the set small where every load differs.
const maxLoadSet = 1000

func (s loadSet) intern(load Load) *Load {
	if known := s[load]; known != nil {
		return known
	}
	if len(s) == maxLoadSet {
		clear(s)
	}
	kept := new(load)
	s[load] = kept
	return kept
}

// tally is a Load in the making.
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
func (m *Meter) loads(paths []string) []*Load {
	if len(paths) == 0 {
		return nil
	}
	m.follow(paths, &m.filters)
	f := &m.filters
	byClass, seconds := m.tallyClasses()
	byFilter := f.tallyFilters(byClass)

	loads := make([]*Load, len(paths))
	shared := loadSet{}
	for i, path := range paths {
		id := f.ids[path]
		t := cmp.Or(byFilter[id], &tally{})
		load := Load{Topics: t.topics, Sum: t.Sum}
		load.Add(f.carried[id])
		load.Rate = m.rate(load.Messages)
		load.PeakRate = max(f.peaks[id], load.Rate)
		for w := range numWindows {
			*load.Windows.At(w) = t.windows[w].over(seconds[w])
		}
		loads[i] = shared.intern(load)
	}
	return loads
}

// tallyFilters totals each filter's classes; nil if it has none. Most have one, and share its tally.
func (f *filterSet) tallyFilters(byClass []tally) []*tally {
	byFilter, own := make([]*tally, len(f.ids)), make([]bool, len(f.ids))
	for i := range byClass {
		for id := range f.filtersOf(i) {
			if byFilter[id] == nil {
				byFilter[id] = &byClass[i]
				continue
			}
			if !own[id] {
				byFilter[id], own[id] = new(*byFilter[id]), true
			}
			byFilter[id].merge(&byClass[i])
		}
	}
	return byFilter
}

// tallyClasses totals each class's own topics, and returns the length of each window.
func (m *Meter) tallyClasses() (byClass []tally, seconds [numWindows]float64) {
	byClass = make([]tally, len(m.filters.classes))
	for i := range m.dir.count {
		if sum := m.records.sum(i); sum.Messages > 0 {
			t := &byClass[m.records.class(i)]
			t.topics++
			t.Add(sum)
		}
	}
	done := 0 // the windows nest, so each slice is read once
	for w := range numWindows {
		var recent []slice
		recent, seconds[w] = m.history.window(w)
		if w > 0 {
			for i := range byClass {
				byClass[i].windows[w] = byClass[i].windows[w-1]
			}
		}
		for _, s := range recent[:len(recent)-done] {
			s.each(func(topic int, c cell) { byClass[m.records.class(topic)].windows[w].add(c) })
		}
		done = len(recent)
	}
	return byClass, seconds
}
