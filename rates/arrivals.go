package rates

import "time"

// Arrival is when a path last carried a message.
type Arrival struct {
	Filter string `json:"filter"`
	// Last is zero if it has carried none. It may be late by a tick, never early.
	Last time.Time `json:"last,omitzero"`
	// QuietSeconds is how long it has been watched without a break, and has carried nothing.
	QuietSeconds float64 `json:"quiet_seconds"`
}

// heard is a filter's last message, and since when one would have been noted, in Unix milliseconds.
type heard struct{ last, from int64 }

// tickSlack is how much of a tick may go unobserved and be no break.
const tickSlack = time.Second / 2

// watch is the latest stretch of time that was observed without a break.
type watch struct {
	from, through time.Time
	ticked        time.Time
	broken        bool
}

// tick ends a stretch only when the next begins, so that the last tick of an audit keeps it.
func (w *watch) tick(now time.Time, observed time.Duration) {
	began := now.Add(-observed)
	whole := w.ticked.IsZero() || began.Sub(w.ticked) < tickSlack
	switch {
	case observed < 0:
		w.through = w.through.Add(observed)
	case observed == 0:
	case w.broken || w.from.IsZero():
		w.from, w.through, w.broken = began, now, false
	case whole:
		w.through = now
	}
	w.broken = w.broken || !whole || observed < 0
	w.ticked = now
}

// earliest is the first time that the history tells of, in Unix milliseconds; zero if it is empty.
func (h *history) earliest() int64 {
	if len(h.slices) == 0 {
		return 0
	}
	return h.start(0).UnixMilli()
}

// Arrivals follows the paths, and returns when each last carried a message, as of the last tick.
func (m *Meter) Arrivals(paths []string) (list []Arrival) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.follow(paths, &m.filters)
	for _, path := range paths {
		h := m.filters.heard[m.filters.ids[path]]
		a := Arrival{Filter: path}
		if h.last != 0 {
			a.Last = time.UnixMilli(h.last)
		}
		if !m.watch.from.IsZero() {
			since := max(h.last, h.from, m.watch.from.UnixMilli())
			a.QuietSeconds = float64(max(m.watch.through.UnixMilli()-since, 0)) / 1000
		}
		list = append(list, a)
	}
	return list
}
