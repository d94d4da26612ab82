package rates

import "time"

// Stretch is a path over a period.
type Stretch struct {
	Path     string
	From, To time.Time
}

// Matched is traffic that certainly fell within a Stretch.
type Matched struct {
	Messages, PayloadBytes float64
	// Ticks is how many of the meter's ticks had some of it, at least.
	Ticks int
}

// Within counts each stretch's traffic, as far back as the windows go. The paths must be those of the last View.
func (m *Meter) Within(stretches []Stretch) []Matched {
	found := make([]Matched, len(stretches))
	if len(stretches) == 0 {
		return found
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &m.filters
	earliest := stretches[0].From
	filters := make([]int, len(stretches))
	for i, s := range stretches {
		id, followed := f.ids[s.Path]
		filters[i] = int(id)
		if !followed {
			filters[i] = -1
		}
		if s.From.Before(earliest) {
			earliest = s.From
		}
	}
	byClass, byFilter := make([]cell, len(f.classes)), make([]cell, len(f.ids))
	for i := range m.history.slices {
		s := &m.history.slices[i]
		start := m.history.start(i)
		if start.Before(earliest) || s.total.messages == 0 {
			continue
		}
		clear(byClass)
		clear(byFilter)
		s.each(func(topic int, c cell) { byClass[m.records.class(topic)].add(c) })
		for class, c := range byClass {
			if c.messages == 0 {
				continue
			}
			for id := range f.filtersOf(class) {
				byFilter[id].add(c)
			}
		}
		for j, id := range filters {
			if id < 0 || byFilter[id].messages == 0 || start.Before(stretches[j].From) || s.end.After(stretches[j].To) {
				continue
			}
			found[j].Messages += float64(byFilter[id].messages)
			found[j].PayloadBytes += float64(byFilter[id].bytes)
			found[j].Ticks++
		}
	}
	return found
}

func (h *history) start(i int) time.Time {
	if i > 0 {
		return h.slices[i-1].end
	}
	return h.slices[0].end.Add(-time.Duration(h.slices[0].seconds * float64(time.Second)))
}
