package rates

import (
	"hash/maphash"
	"sync"
	"time"
)

// MaxTopicsLimit is the highest topic limit: names are addressed with 32 bits.
const MaxTopicsLimit = 30_000_000

// Sum is a number of messages and their size.
type Sum struct {
	Messages     uint64 `json:"messages"`
	PayloadBytes uint64 `json:"payload_bytes"`
	WireBytes    uint64 `json:"wire_bytes"` // whole PUBLISH packets
}

// Add adds another Sum.
func (s *Sum) Add(o Sum) {
	s.Messages += o.Messages
	s.PayloadBytes += o.PayloadBytes
	s.WireBytes += o.WireBytes
}

// Meter turns a Counter's counts into totals and rates. Time is what Tick was
// told was observed, so a lost connection lowers no rate.
type Meter struct {
	Counter Counter

	mu       sync.Mutex
	dir      directory
	records  records
	drained  []drained // scratch for collect
	history  history
	filters  filterSet
	series   series
	watch    watch
	total    Sum
	overflow Sum
	topics   int // with a message; the QoS sampler can name a topic first
	peak     float64
	seconds  float64
}

// NewMeter returns a Meter that tells at most maxTopics topics apart.
func NewMeter(maxTopics int) *Meter {
	m := &Meter{Counter: Counter{slots: make([]uint64, 1024), seed: maphash.MakeSeed(), maxTopics: maxTopics}}
	m.filters.reset()
	return m
}

// Tick collects what was counted since the last tick, which should be about a
// second ago, and of which the connection was up for the observed time. A
// negative time takes back some that has turned out not to have been observed.
func (m *Meter) Tick(now time.Time, observed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.dir.count
	counted := m.Counter.beginTick()
	m.dir = counted.dir
	m.records.grow(len(m.dir.entries))
	m.classify(m.filters.match, known)

	topicless := counted.unnamed
	topicless.Add(counted.overflow)
	m.overflow.Add(counted.overflow)
	m.total.Add(topicless)
	latest := slice{end: now, seconds: max(observed.Seconds(), 0), total: cellOf(topicless)}
	if counted.dirty {
		for chunk := range m.dir.entries {
			latest.cells = append(latest.cells, m.collect(chunk, &latest.total))
		}
	}
	m.watch.tick(now, observed)
	m.seconds = max(m.seconds+observed.Seconds(), 0)
	m.peak = max(m.peak, latest.peak(latest.total.messages))
	m.filters.notePeaks(&latest)
	m.addToSeries(&latest)
	m.history.push(latest, m.dir.count)
}

func (m *Meter) addToSeries(latest *slice) {
	messages := latest.total.messages
	point := tick{
		Point: Point{End: latest.end, Seconds: latest.seconds, Messages: uint64(messages), PeakRate: latest.peak(messages)},
		bytes: float64(latest.total.bytes),
	}
	if m.series.mayBeBurst(point.Point) {
		point.branch = m.excessBranch(latest)
	}
	m.series.add(point)
}

// collect moves one chunk's counts into the records and into total. It returns
// the chunk's cells, or nil if it had no message.
func (m *Meter) collect(chunk int, total *cell) *cellChunk {
	topics := min(chunkSize, m.dir.count-chunk*chunkSize)
	m.drained = m.Counter.drain(m.drained[:0], chunk, m.records.chunks[chunk].qos[:topics])
	if len(m.drained) == 0 {
		return nil
	}
	records := m.records.writable(chunk)
	classes := m.records.classes[chunk]
	var cells *cellChunk
	var sum Sum
	for i := range m.drained {
		d := &m.drained[i]
		records.qos[d.at] = d.qos
		if d.Messages == 0 {
			continue
		}
		if cells == nil {
			cells = m.history.newChunk()
		}
		at := int(d.at)
		if records.messages.at(at) == 0 {
			m.topics++
		}
		records.add(at, d.Sum)
		sum.Add(d.Sum)
		cells.add(at, d.Messages, d.PayloadBytes)
		m.filters.counts[classes[at]] += uint32(d.Messages)
	}
	m.total.Add(sum)
	total.add(cellOf(sum))
	return cells
}

// Totals is all measured traffic.
type Totals struct {
	Load
	Seconds float64 `json:"seconds"` // observed
	// Overflow is the part of the totals on topics past the limit.
	Overflow Sum `json:"overflow"`
	// Recent is the message rate in equal steps over the last minute, oldest first.
	Recent []float64 `json:"-"`
}

// Totals returns the figures of the whole run.
func (m *Meter) Totals() Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.totals()
}

func (m *Meter) totals() Totals {
	t := Totals{Load: Load{Topics: m.topics, Sum: m.total, Rate: m.rate(m.total.Messages)}, Seconds: m.seconds, Overflow: m.overflow}
	t.PeakRate = max(m.peak, t.Rate)
	for w := range numWindows {
		var sum cell
		recent, seconds := m.history.window(w)
		for _, s := range recent {
			sum.add(s.total)
		}
		*t.Windows.At(w) = sum.over(seconds)
	}
	t.Recent = m.history.spark(func(i int) uint32 { return m.history.slices[i].total.messages })
	return t
}

func (m *Meter) rate(count uint64) float64 { return perSecond(count, m.seconds) }

func perSecond(count uint64, seconds float64) float64 {
	if seconds == 0 {
		return 0
	}
	return float64(count) / seconds
}
