// Package size works out what a filter costs, from measured traffic or from a description of it.
package size

import (
	"iter"
	"slices"

	"mqttaudit/internal/measure"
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
	paths := make([]string, len(filters))
	for i, filter := range filters {
		paths[i] = topic.Path(filter)
	}
	// A filter's figures all come from one view, so that they add up while the meter runs on.
	live := t.Live.View(paths)
	r := &Result{
		Filters: []Filter{}, QoS: o.QoS, Seconds: live.Totals.Seconds, Gaps: t.Coverage.Gaps,
		Bursts: t.Bursts, Scaled: scale(t.Snapshot, o), Retained: t.Snapshot.Retained, Sparkplug: t.Sparkplug,
	}
	for i, path := range paths {
		f := Filter{Filter: filters[i], Basis: t.Reach(t.Measured(), path), Busiest: []model.BranchTotal{}, Narrower: []string{}}
		if f.Basis == model.Estimated { // it is the filter that is asked about, not a client
			f.Basis = model.Measured
		}
		if f.Basis != model.Unknown {
			load := live.Loads[i]
			f.measure(t, path, load, matching(live, path), o)
			f.Share = t.share(load.Messages, live.Totals.Messages)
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

func matching(view *rates.View, path string) iter.Seq[rates.Topic] {
	return func(yield func(rates.Topic) bool) {
		for t := range view.Topics() {
			if topic.Match(path, t.Name) && !yield(t) {
				return
			}
		}
	}
}

func (f *Filter) measure(t Traffic, path string, load *rates.Load, topics iter.Seq[rates.Topic], o Options) {
	wire := load.WireBytes
	for tp := range topics {
		f.QoSMix.add(tp)
		published, _ := tp.QoS.Highest()
		if t.WithPacketIDs && published > 0 {
			wire -= tp.Messages * packetID
		}
		if delivered := min(published, o.QoS); delivered > 0 {
			wire += tp.Messages * uint64(packetID+ackBytes[delivered])
		}
	}
	f.Topics = &load.Topics
	f.Messages = &load.Messages
	f.PayloadBytes = &load.PayloadBytes
	f.WireBytes = &wire
	f.Rate = &load.Rate
	f.PeakRate = &load.PeakRate
	f.WhatIf = o.whatIf(load.Rate)
	f.Busiest = measure.Divide(topics, 5)
	if load.Topics <= maxNarrowed {
		f.narrow(path, topics, t.Policy)
	}
}

func (m *QoSMix) add(t rates.Topic) {
	qos, known := t.QoS.Highest()
	switch {
	case !known:
		m.Unknown += t.Messages
	case qos == 0:
		m.QoS0 += t.Messages
	case qos == 1:
		m.QoS1 += t.Messages
	default:
		m.QoS2 += t.Messages
	}
}

// nearlyAll is the part of the broker's own count from which # is taken to have had everything.
const nearlyAll = 0.8

// share is some messages' part of all that the broker takes in, or nil if that is unknown.
func (t Traffic) share(messages, counted uint64) *float64 {
	if counted == 0 {
		return nil
	}
	ofCounted := float64(messages) / float64(counted)
	seen := t.Coverage.TrafficSeen
	switch {
	case slices.Contains(t.Measured(), "#") && (seen == nil || *seen >= nearlyAll):
		return &ofCounted
	case seen != nil:
		return new(ofCounted * *seen)
	}
	return nil
}

// packetID is the bytes that QoS 1 and 2 add to a PUBLISH.
const packetID = 2

// ackBytes is, by QoS, nothing, a PUBACK, or the three packets of QoS 2.
var ackBytes = [...]int{0, 4, 12}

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
	if len(found) > maxNarrower {
		return
	}
	for _, e := range found {
		if within, ok := topic.Intersect(e.Path, path); ok {
			f.Narrower = append(f.Narrower, within)
		}
	}
}
