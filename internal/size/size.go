// Package size works out what a filter costs, from measured traffic or from a description of it.
package size

import (
	"iter"
	"math"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// Result is the output of `size`.
type Result struct {
	Filters  []Filter  `json:"filters"`
	Estimate *Estimate `json:"estimate,omitempty"`
	// QoS is the subscriber's, which the wire figures assume.
	QoS       int              `json:"qos"`
	Seconds   float64          `json:"seconds,omitempty"`
	Bursts    []rates.Burst    `json:"bursts"`
	Scaled    *Scaled          `json:"scaled_burst,omitempty"`
	Retained  *model.Retained  `json:"retained,omitempty"`
	Sparkplug *model.Sparkplug `json:"sparkplug,omitempty"`
	Gaps      []model.Gap      `json:"gaps"`
}

// Filter is what one filter drew. Its figures are nil if it could not be measured.
type Filter struct {
	Filter       string      `json:"filter"`
	Basis        model.Basis `json:"basis"`
	Topics       *int        `json:"topics"`
	Messages     *uint64     `json:"messages"`
	PayloadBytes *uint64     `json:"payload_bytes"`
	// WireBytes is the PUBLISH packets and their acknowledgements.
	WireBytes *uint64  `json:"wire_bytes"`
	Rate      *float64 `json:"rate"`
	PeakRate  *float64 `json:"peak_rate"`
	// Share is its part of all that the broker takes in.
	Share    *float64            `json:"share"`
	QoSMix   QoSMix              `json:"qos_mix"`
	Busiest  []model.BranchTotal `json:"branches"`
	Retained *rates.Sum          `json:"retained,omitempty"`
	// Narrower together leave out the command, config and debug branches: Avoided messages.
	Narrower []string `json:"narrower"`
	Avoided  uint64   `json:"avoided_messages"`
	WhatIf   *WhatIf  `json:"what_if,omitempty"`
}

// QoSMix is messages by the highest QoS that their topic was published at. A
// probe sees QoS 2 as 1.
type QoSMix struct {
	QoS0    uint64 `json:"0"`
	QoS1    uint64 `json:"1"`
	QoS2    uint64 `json:"2"`
	Unknown uint64 `json:"unknown"`
}

// Options is the subscriber that the figures are for, and the questions asked.
type Options struct {
	QoS int
	Scenario
	Scale float64
}

// Traffic is what was measured.
type Traffic struct {
	*model.Snapshot
	Live, Retained *rates.Meter // Retained may be nil
	// WithPacketIDs is set if messages were counted at their publishers' QoS, and not at 0.
	WithPacketIDs bool
	Policy        *policy.Policy
}

// Measure sizes each filter on its own.
func Measure(t Traffic, filters []string, o Options) *Result {
	r := &Result{
		Filters: []Filter{}, QoS: o.QoS, Seconds: t.Totals.Seconds, Bursts: t.Bursts, Retained: t.Snapshot.Retained, Sparkplug: t.Sparkplug,
		Gaps: t.Coverage.Gaps, Scaled: scale(t.Snapshot, o),
	}
	paths := make([]string, len(filters))
	for i, filter := range filters {
		paths[i] = topic.Path(filter)
	}
	for i, load := range t.Live.View(paths).Loads {
		f := Filter{Filter: filters[i], Basis: t.Reach(t.Measured(), paths[i]), Busiest: []model.BranchTotal{}, Narrower: []string{}}
		if f.Basis == model.Estimated { // it is the filter that is asked about, not a client
			f.Basis = model.Measured
		}
		if f.Basis != model.Unknown {
			f.measure(t, paths[i], load, o)
		}
		r.Filters = append(r.Filters, f)
	}
	if t.Retained != nil {
		for i, load := range t.Retained.View(paths).Loads {
			r.Filters[i].Retained = &load.Sum
		}
	}
	return r
}

func (f *Filter) measure(t Traffic, path string, load rates.Load, o Options) {
	matching := func(yield func(rates.Topic) bool) {
		for tp := range t.AllTopics {
			if topic.Match(path, tp.Name) && !yield(tp) {
				return
			}
		}
	}
	wire := load.WireBytes
	for tp := range matching {
		qos, known := tp.QoS.Highest()
		bucket := &f.QoSMix.Unknown
		if known {
			bucket = [...]*uint64{&f.QoSMix.QoS0, &f.QoSMix.QoS1, &f.QoSMix.QoS2}[qos]
		}
		*bucket += tp.Messages
		if wire += tp.Messages * qosBytes[min(qos, o.QoS)]; t.WithPacketIDs && qos > 0 {
			wire -= tp.Messages * packetID
		}
	}
	f.Topics, f.Messages, f.PayloadBytes, f.WireBytes = &load.Topics, &load.Messages, &load.PayloadBytes, &wire
	f.Rate, f.PeakRate, f.WhatIf = &load.Rate, &load.PeakRate, o.play(load.Rate)
	f.Busiest = model.Divide(matching, 5)
	if seen := t.Coverage.TrafficSeen; t.Totals.Messages > 0 && (seen != nil || slices.Contains(t.Measured(), "#")) {
		if f.Share = new(float64(load.Messages) / float64(t.Totals.Messages)); seen != nil && (*seen < 0.8 || !slices.Contains(t.Measured(), "#")) {
			*f.Share *= *seen
		}
	}
	if load.Topics <= maxNarrowed {
		f.narrow(path, matching, t.Policy)
	}
}

// What QoS adds to a delivery: a packet identifier, and a PUBACK or the three packets of QoS 2.
const packetID = 2

var qosBytes = [...]uint64{0, packetID + 4, packetID + 12}

const (
	// maxNarrowed is the most topics for which narrower filters are worked out.
	maxNarrowed = 200_000
	// maxNarrower is more filters than anyone would want in place of one.
	maxNarrower = 20
)

func (f *Filter) narrow(path string, topics iter.Seq[rates.Topic], site *policy.Policy) {
	var names []string
	var wanted []int32
	var avoided uint64
	for t := range topics {
		if site.Classify(t.Name)&(policy.Command|policy.Config|policy.Debug) == 0 {
			wanted = append(wanted, int32(len(names)))
		} else {
			avoided += t.Messages
		}
		names = append(names, t.Name)
	}
	if avoided == 0 {
		return
	}
	f.Avoided = avoided
	found := topic.NewTree(names).Explain(wanted, func(int32) bool { return true })
	for i := 0; i < len(found) && len(found) <= maxNarrower; i++ {
		if within, ok := topic.Intersect(found[i].Path, path); ok {
			f.Narrower = append(f.Narrower, within)
		}
	}
}

// Description is traffic that does not exist yet.
type Description struct {
	Publishers, Tags     int
	IntervalSeconds      float64
	Payload, TopicLength int
	V311                 bool
}

// Estimate is what a Description comes to for one subscriber.
type Estimate struct {
	Topics      int     `json:"topics"`
	Rate        float64 `json:"rate"`
	PayloadRate float64 `json:"payload_bytes_per_s"`
	WireRate    float64 `json:"wire_bytes_per_s"`
	WhatIf      *WhatIf `json:"what_if,omitempty"`
}

// Calculate sizes a Description.
func Calculate(d Description, o Options) *Result {
	length := 2 + d.TopicLength + d.Payload + min(o.QoS, 1)*packetID
	if !d.V311 {
		length++ // an empty property section
	}
	lengthBytes := 1 + int(math.Log2(float64(length)))/7
	wire := 1 + lengthBytes + length + int(qosBytes[o.QoS]) - min(o.QoS, 1)*packetID
	rate := float64(d.Publishers) * float64(d.Tags) / d.IntervalSeconds
	return &Result{
		Filters: []Filter{}, Bursts: []rates.Burst{}, Gaps: []model.Gap{}, QoS: o.QoS,
		Estimate: &Estimate{d.Publishers * d.Tags, rate, rate * float64(d.Payload), rate * float64(wire), o.play(rate)},
	}
}
