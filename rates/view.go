package rates

import "iter"

// View is what a Meter had collected at one moment. It never changes, and
// reading it holds up neither counting nor ticks.
type View struct {
	Totals Totals
	// Loads has one Load for each path that was asked for, in the same order. Paths may share one.
	Loads []*Load
	// Timeline is the whole run in up to 480 points.
	Timeline []Point
	// Bursts has the earliest first; at most the hundred largest.
	Bursts []Burst

	dir     directory
	records []*recordChunk
	seconds float64
}

// Topic is one topic's figures for the whole run.
type Topic struct {
	Name string `json:"topic"`
	Sum
	Rate float64 `json:"rate"`
	QoS  QoSSet  `json:"publisher_qos"`
}

// View follows the paths, and returns all figures as of the last tick.
func (m *Meter) View(paths []string) *View {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &View{
		Totals:   m.totals(),
		Loads:    m.loads(paths),
		Timeline: append([]Point{}, m.series.timeline.points...),
		Bursts:   m.series.bursts(),
		dir:      m.dir,
		records:  m.records.share(),
		seconds:  m.seconds,
	}
}

// Topics yields every topic that has had a message, in order of first appearance.
func (v *View) Topics() iter.Seq[Topic] {
	return func(yield func(Topic) bool) {
		for i := range v.dir.count {
			chunk := v.records[i>>chunkBits]
			at := i & chunkMask
			sum := chunk.sum(at)
			if sum.Messages == 0 {
				continue
			}
			if !yield(Topic{Name: v.dir.name(i), Sum: sum, Rate: perSecond(sum.Messages, v.seconds), QoS: chunk.qos[at]}) {
				return
			}
		}
	}
}
