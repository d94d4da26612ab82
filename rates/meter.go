package rates

import (
	"hash/maphash"
	"iter"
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

// record is what the Meter keeps of a topic for the whole run.
type record struct {
	Sum
	class int32
	qos   QoSSet
}

// Meter turns a Counter's counts into totals and rates. Time is what Tick was
// told was observed, so a lost connection lowers no rate.
type Meter struct {
	Counter Counter

	mu       sync.Mutex
	dir      directory
	records  []*[chunkSize]record
	history  history
	filters  filterSet
	series   series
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

func (m *Meter) record(i int) *record { return &m.records[i>>chunkBits][i&(chunkSize-1)] }

// Tick collects what was counted since the last tick, which should be about a
// second ago, and of which the connection was up for the observed time. A
// negative time takes back some that has turned out not to have been observed.
func (m *Meter) Tick(now time.Time, observed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, known := &m.Counter, m.dir.count
	c.mu.Lock()
	m.dir = c.directory
	dirty, topicless := c.dirty, c.unnamed
	topicless.Add(c.overflow)
	m.overflow.Add(c.overflow)
	c.dirty, c.overflow, c.unnamed = false, Sum{}, Sum{}
	c.mu.Unlock()

	for len(m.records) < len(m.dir.entries) {
		m.records = append(m.records, new([chunkSize]record))
	}
	m.classify(&m.filters.index, known)
	latest := slice{end: now, seconds: max(observed.Seconds(), 0), total: cell{uint32(topicless.Messages), float32(topicless.PayloadBytes)}}
	m.total.Add(topicless)
	for chunk := 0; dirty && chunk < len(m.records); chunk++ {
		m.collect(chunk, &latest)
	}
	m.seconds = max(m.seconds+observed.Seconds(), 0)
	m.peak = max(m.peak, latest.peak(latest.total.messages))
	m.filters.notePeaks(&latest)
	point := second{Point: Point{now, latest.seconds, uint64(latest.total.messages), latest.peak(latest.total.messages)}, bytes: float64(latest.total.bytes)}
	if n := len(m.series.recent); point.Messages >= burstFloor/2 && (n < 3 || point.PeakRate > 2*m.series.quietest()) {
		point.branch = m.excessBranch(&latest)
	}
	m.series.add(point)
	m.history.push(latest, m.dir.count)
}

// collect moves one chunk's counts, so that counting is held up only briefly.
func (m *Meter) collect(chunk int, into *slice) {
	var cells *cellChunk
	var total Sum
	m.Counter.mu.Lock()
	for i := range min(chunkSize, m.dir.count-chunk*chunkSize) {
		e, r := &m.dir.entries[chunk][i], &m.records[chunk][i]
		r.qos = e.qos
		if e.messages == 0 {
			continue
		}
		if cells == nil {
			cells = m.history.newChunk()
		}
		if r.Messages == 0 {
			m.topics++
		}
		sum := Sum{uint64(e.messages), e.payload, e.payload + uint64(e.overhead)}
		r.Add(sum)
		total.Add(sum)
		cells[i] = cell{e.messages, float32(e.payload)}
		e.messages, e.payload, e.overhead = 0, 0, 0
		m.filters.second[r.class] += cells[i].messages
	}
	m.Counter.mu.Unlock()
	m.total.Add(total)
	into.total.add(cell{uint32(total.Messages), float32(total.PayloadBytes)})
	into.cells = append(into.cells, cells)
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

func (m *Meter) rate(messages uint64) float64 {
	if m.seconds == 0 {
		return 0
	}
	return float64(messages) / m.seconds
}

// Topic is one topic's figures for the whole run.
type Topic struct {
	Name string `json:"topic"`
	Sum
	Rate float64 `json:"rate"`
	QoS  QoSSet  `json:"publisher_qos"`
}

// All yields every topic that has had a message. The loop's body must not call the Meter.
func (m *Meter) All() iter.Seq[Topic] {
	return func(yield func(Topic) bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for i := range m.dir.count {
			if r := m.record(i); r.Messages > 0 && !yield(Topic{m.dir.name(i), r.Sum, m.rate(r.Messages), r.qos}) {
				return
			}
		}
	}
}
