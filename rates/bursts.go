package rates

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/topic"
)

const (
	// A second is part of a burst if it has this many times the usual messages, and this many more.
	burstFactor, burstFloor = 3, 50
	// keptSeconds is how far back the usual rate is taken from.
	keptSeconds = 1800
	maxBursts   = 100
	maxTimeline = 480
	// branchSamples is how many messages stand for a second's excess.
	branchSamples = 40
)

// Burst is traffic well above the usual rate. Messages and PayloadBytes are what came on top of it.
type Burst struct {
	Start        time.Time `json:"start"`
	Seconds      float64   `json:"seconds"`
	Messages     uint64    `json:"messages"`
	PayloadBytes uint64    `json:"payload_bytes"`
	PeakRate     float64   `json:"peak_rate"`
	Branch       string    `json:"branch"`
	Ongoing      bool      `json:"ongoing,omitempty"`
	// Recovery is at most how long after its end the broker's queues were back to normal.
	Recovery *float64 `json:"recovery_seconds"`
}

// End is when the burst was over.
func (b *Burst) End() time.Time { return b.Start.Add(time.Duration(b.Seconds * float64(time.Second))) }

// Point is the traffic of a part of the run.
type Point struct {
	End      time.Time `json:"end"`
	Seconds  float64   `json:"seconds"` // observed
	Messages uint64    `json:"messages"`
	PeakRate float64   `json:"peak_rate"`
}

// second is one tick.
type second struct {
	Point
	bytes  float64
	branch string // where its excess was, if it had one
}

// series is the total traffic over time.
type series struct {
	recent   []second
	past     []Burst // that have left recent
	timeline []Point
	span     time.Duration // of a timeline point, less a tick
	opened   time.Time     // when the last one began
}

func (s *series) add(latest second) {
	if s.recent = append(s.recent, latest); len(s.recent) == 2*keptSeconds {
		cut := s.recent[keptSeconds].End
		for _, b := range s.find() {
			if b.Start.Before(cut) && (len(s.past) == 0 || b.Start.After(s.past[len(s.past)-1].End())) {
				s.past = largest(append(s.past, b))
			}
		}
		s.recent = slices.Delete(s.recent, 0, keptSeconds)
	}
	if n := len(s.timeline); n > 0 && latest.End.Sub(s.opened) < s.span {
		s.timeline[n-1] = joinPoints(s.timeline[n-1], latest.Point)
		return
	}
	if len(s.timeline) == maxTimeline { // halve the resolution
		for i := range maxTimeline / 2 {
			s.timeline[i] = joinPoints(s.timeline[2*i], s.timeline[2*i+1])
		}
		s.timeline, s.span = s.timeline[:maxTimeline/2], latest.End.Sub(s.timeline[0].End)/(maxTimeline/2)-time.Second/2
	}
	s.timeline, s.opened = append(s.timeline, latest.Point), latest.End
}

// mayBeBurst is a cheap test of the latest second against the quietest of the last minute.
func (s *series) mayBeBurst(latest Point) bool {
	if latest.Messages < burstFloor/2 {
		return false
	}
	if len(s.recent) < 3 {
		return true
	}
	lastMinute := s.recent[max(0, len(s.recent)-60):]
	quietest := slices.MinFunc(lastMinute, func(a, b second) int { return cmp.Compare(a.PeakRate, b.PeakRate) })
	return latest.PeakRate > 2*quietest.PeakRate
}

func joinPoints(a, b Point) Point {
	return Point{b.End, a.Seconds + b.Seconds, a.Messages + b.Messages, max(a.PeakRate, b.PeakRate)}
}

// largest keeps the bursts that matter most, in order of time.
func largest(bursts []Burst) []Burst {
	if len(bursts) > maxBursts {
		slices.SortFunc(bursts, func(a, b Burst) int { return cmp.Compare(b.Messages, a.Messages) })
		bursts = bursts[:maxBursts]
		slices.SortFunc(bursts, func(a, b Burst) int { return a.Start.Compare(b.Start) })
	}
	return bursts
}

// usual is the traffic of an ordinary second: the mean of those that are not
// far above the lower quartile, which holds even if a burst takes most of the run.
func (s *series) usual() (rate, byteRate float64) {
	var rates []float64
	for _, p := range s.recent {
		if p.Seconds > 0.5 {
			rates = append(rates, float64(p.Messages)/p.Seconds)
		}
	}
	if len(rates) < 3 {
		return -1, 0
	}
	slices.Sort(rates)
	limit, seconds := 1.5*rates[len(rates)/4]+burstFloor/5, 0.0
	for _, p := range s.recent {
		if p.Seconds > 0.5 && float64(p.Messages)/p.Seconds <= limit {
			rate, byteRate, seconds = rate+float64(p.Messages), byteRate+p.bytes, seconds+p.Seconds
		}
	}
	return rate / seconds, byteRate / seconds
}

func (s *series) find() (bursts []Burst) {
	rate, byteRate := s.usual()
	raised := func(p second) bool { return p.Seconds > 0 && float64(p.Messages) > (1.2*rate+5)*p.Seconds }
	for from := 0; from < len(s.recent) && rate >= 0; from++ {
		to := from
		for to < len(s.recent) && raised(s.recent[to]) {
			to++
		}
		run := s.recent[from:to]
		if slices.ContainsFunc(run, func(p second) bool { return p.PeakRate >= max(burstFactor*rate, rate+burstFloor) }) {
			b := describe(run, rate, byteRate)
			b.Ongoing, bursts = to == len(s.recent), append(bursts, b)
		}
		from = to
	}
	return bursts
}

func describe(run []second, rate, byteRate float64) (b Burst) {
	excess := func(p second) float64 { return float64(p.Messages) - rate*p.Seconds }
	var messages, bytes, most float64
	for _, p := range run {
		messages, bytes, most = messages+excess(p), bytes+p.bytes-byteRate*p.Seconds, max(most, excess(p))
		b.PeakRate = max(b.PeakRate, p.PeakRate)
	}
	for i, p := range run {
		length := p.Seconds
		if i == 0 || i == len(run)-1 { // it filled only part of these
			length = min(length, excess(p)/most)
		}
		if b.Seconds += length; i == 0 {
			b.Start = p.End.Add(-time.Duration(length * float64(time.Second)))
		}
		if p.branch != "" && excess(p) >= most/2 {
			b.Branch = topic.Join(cmp.Or(b.Branch, p.branch), p.branch)
		}
	}
	b.Messages, b.PayloadBytes, b.Branch = uint64(messages+0.5), uint64(max(bytes, 0)), cmp.Or(b.Branch, "#")
	return b
}

// excessBranch is the narrowest filter over nearly all that a second had above
// each topic's mean. It goes by an even sample of those messages.
func (m *Meter) excessBranch(s *slice) string {
	before := m.seconds - s.seconds
	excess := func(i int, c cell) float64 {
		if before < 1 {
			return float64(c.messages)
		}
		return max(0, float64(c.messages)-float64(m.records.sum(i).Messages-uint64(c.messages))/before*s.seconds)
	}
	var total, sum float64
	s.each(func(i int, c cell) { total += excess(i, c) })
	var sample []string
	s.each(func(i int, c cell) {
		for sum += excess(i, c); len(sample) < branchSamples && sum > (float64(len(sample))+0.5)*total/branchSamples; {
			sample = append(sample, m.dir.name(i))
		}
	})
	if len(sample) == 0 {
		return ""
	}
	// Sorted, the odd ones out are at the ends.
	slices.Sort(sample)
	const outliers = branchSamples / 10
	best := "#"
	for from := 0; from <= outliers && len(sample) == branchSamples; from++ {
		first, last := sample[from], sample[from+branchSamples-outliers-1]
		path := topic.Join(first, last)
		if i := strings.IndexAny(path, "+#"); i >= 0 {
			path = path[:i] + "#"
		}
		if len(path) > len(best) {
			best = path
		}
	}
	return best
}

// bursts returns those of the whole run, the earliest first.
func (s *series) bursts() []Burst {
	bursts := append([]Burst{}, s.past...)
	for _, b := range s.find() {
		if len(bursts) == 0 || !b.Start.Before(bursts[len(bursts)-1].End()) {
			bursts = append(bursts, b)
		}
	}
	return largest(bursts)
}
