package rates

import "time"

// PeaksSince returns the busiest second after a time, of each followed path and
// of all traffic. History merges as it ages, so ask every few seconds; later it
// gives a lower bound.
func (m *Meter) PeaksSince(paths []string, since time.Time) (each []float64, all float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.filters // shares the scratch space, but not the peaks of the whole run
	f.peaks = make([]float64, len(f.peaks))
	for i := range m.history.slices {
		if s := &m.history.slices[i]; s.end.After(since) {
			m.notePastPeaks(&f, 0, s)
			all = max(all, s.peak(s.total.messages))
		}
	}
	each = make([]float64, len(paths))
	for i, path := range paths {
		if id, ok := f.ids[path]; ok {
			each[i] = f.peaks[id]
		}
	}
	return each, all
}
