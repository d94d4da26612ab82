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

// tick is the traffic of about a second.
type tick struct {
	Point
	bytes  float64
	branch string // where its excess was, if it had one
}

// series is the total traffic over time.
type series struct {
	recent   []tick
	past     []Burst // that have left recent
	timeline timeline
}

func (s *series) add(latest tick) {
	s.recent = append(s.recent, latest)
	if len(s.recent) == 2*keptSeconds {
		s.dropOlderHalf()
	}
	s.timeline.add(latest.Point)
}

// dropOlderHalf keeps only the bursts of the older ticks.
func (s *series) dropOlderHalf() {
	cut := s.recent[keptSeconds].End
	for _, b := range s.find() {
		isNew := len(s.past) == 0 || b.Start.After(s.past[len(s.past)-1].End())
		if isNew && b.Start.Before(cut) {
			s.past = largest(append(s.past, b))
		}
	}
	s.recent = slices.Delete(s.recent, 0, keptSeconds)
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
	quietest := slices.MinFunc(lastMinute, func(a, b tick) int { return cmp.Compare(a.PeakRate, b.PeakRate) })
	return latest.PeakRate > 2*quietest.PeakRate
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
// It is unknown in the first seconds.
func (s *series) usual() (rate, byteRate float64, known bool) {
	var rates []float64
	for _, p := range s.recent {
		if p.Seconds > 0.5 {
			rates = append(rates, float64(p.Messages)/p.Seconds)
		}
	}
	if len(rates) < 3 {
		return 0, 0, false
	}
	slices.Sort(rates)
	limit := 1.5*rates[len(rates)/4] + burstFloor/5
	seconds := 0.0
	for _, p := range s.recent {
		if p.Seconds > 0.5 && float64(p.Messages)/p.Seconds <= limit {
			rate += float64(p.Messages)
			byteRate += p.bytes
			seconds += p.Seconds
		}
	}
	return rate / seconds, byteRate / seconds, true
}

func (s *series) find() (bursts []Burst) {
	rate, byteRate, known := s.usual()
	if !known {
		return nil
	}
	raised := func(p tick) bool { return p.Seconds > 0 && float64(p.Messages) > (1.2*rate+5)*p.Seconds }
	for from := 0; from < len(s.recent); from++ {
		to := from
		for to < len(s.recent) && raised(s.recent[to]) {
			to++
		}
		run := s.recent[from:to]
		if slices.ContainsFunc(run, func(p tick) bool { return p.PeakRate >= max(burstFactor*rate, rate+burstFloor) }) {
			b := describe(run, rate, byteRate)
			b.Ongoing = to == len(s.recent)
			bursts = append(bursts, b)
		}
		from = to
	}
	return bursts
}

func describe(run []tick, rate, byteRate float64) (b Burst) {
	excess := func(p tick) float64 { return float64(p.Messages) - rate*p.Seconds }
	var messages, bytes, most float64
	for _, p := range run {
		messages += excess(p)
		bytes = bytes + p.bytes - byteRate*p.Seconds
		most = max(most, excess(p))
		b.PeakRate = max(b.PeakRate, p.PeakRate)
	}
	for i, p := range run {
		length := p.Seconds
		if i == 0 || i == len(run)-1 { // it filled only part of these
			length = min(length, excess(p)/most)
		}
		b.Seconds += length
		if i == 0 {
			b.Start = p.End.Add(-time.Duration(length * float64(time.Second)))
		}
		if p.branch != "" && excess(p) >= most/2 {
			b.Branch = topic.Join(cmp.Or(b.Branch, p.branch), p.branch)
		}
	}
	b.Messages = uint64(messages + 0.5)
	b.PayloadBytes = uint64(max(bytes, 0))
	b.Branch = cmp.Or(b.Branch, "#")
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
		earlier := m.records.sum(i).Messages - uint64(c.messages)
		return max(0, float64(c.messages)-float64(earlier)/before*s.seconds)
	}
	var total, sum float64
	s.each(func(i int, c cell) { total += excess(i, c) })
	var sample []string
	s.each(func(i int, c cell) {
		sum += excess(i, c)
		for len(sample) < branchSamples && sum > (float64(len(sample))+0.5)*total/branchSamples {
			sample = append(sample, m.dir.name(i))
		}
	})
	if len(sample) == 0 {
		return ""
	}
	return commonBranch(sample)
}

// commonBranch is the narrowest filter over all of a full sample but a tenth.
func commonBranch(sample []string) string {
	// Sorted, the odd ones out are at the ends.
	slices.Sort(sample)
	const outliers = branchSamples / 10
	best := "#"
	for from := 0; from <= outliers && len(sample) == branchSamples; from++ {
		first := sample[from]
		last := sample[from+branchSamples-outliers-1]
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
