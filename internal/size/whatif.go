package size

import (
	"cmp"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

// Scenario is an outage, and how fast one consumer works. Zero means not given.
type Scenario struct {
	OutageSeconds float64 `json:"outage_seconds"`
	ConsumerRate  float64 `json:"consumer_rate"`
}

// WhatIf is how a Scenario plays out.
type WhatIf struct {
	Scenario
	Backlog float64 `json:"backlog_messages"`
	// CatchUp is nil if there is no consumer rate, or if Never.
	CatchUp *float64 `json:"catch_up_seconds"`
	Never   bool     `json:"never"`
	// Members is the smallest $share group that works faster than messages come.
	Members *int `json:"share_members"`
}

func (s Scenario) whatIf(rate float64) *WhatIf {
	if s == (Scenario{}) {
		return nil
	}
	w := &WhatIf{Scenario: s, Backlog: rate * s.OutageSeconds}
	if s.ConsumerRate > 0 {
		w.Members = new(int(rate/s.ConsumerRate) + 1)
		w.Never = s.ConsumerRate <= rate
		if !w.Never {
			w.CatchUp = new(w.Backlog / (s.ConsumerRate - rate))
		}
	}
	return w
}

// Scaled is one gateway's measured burst, multiplied.
type Scaled struct {
	Scale float64 `json:"scale"`
	// From says what was multiplied; if it is empty, no burst was seen and the figures are nil.
	From         string   `json:"from"`
	Messages     *float64 `json:"messages"`
	PayloadBytes *float64 `json:"payload_bytes"`
	PeakRate     *float64 `json:"peak_rate"`
	// Drain is how long the consumer needs for it, beside the usual traffic.
	Drain *float64 `json:"drain_seconds"`
}

func scale(s *model.Snapshot, o Options) *Scaled {
	if o.Scale == 0 {
		return nil
	}
	sc := &Scaled{Scale: o.Scale}
	usual := s.Totals.Rate
	switch {
	case len(s.Bursts) > 0:
		b := slices.MaxFunc(s.Bursts, func(a, b rates.Burst) int { return cmp.Compare(a.Messages, b.Messages) })
		usual = max(0, usual-float64(b.Messages)/s.Totals.Seconds)
		sc.From = "the burst on " + b.Branch
		sc.PeakRate = new(usual + (b.PeakRate-usual)*o.Scale)
		sc.Messages = new(float64(b.Messages) * o.Scale)
		sc.PayloadBytes = new(float64(b.PayloadBytes) * o.Scale)
	case s.Sparkplug != nil && s.Sparkplug.Rebirth != nil:
		each := o.Scale / float64(len(s.Sparkplug.Nodes))
		sc.From = "an edge node's births"
		sc.Messages = new(s.Sparkplug.Rebirth.Messages * each)
		sc.PayloadBytes = new(s.Sparkplug.Rebirth.PayloadBytes * each)
	default:
		return sc
	}
	if o.ConsumerRate > usual {
		sc.Drain = new(*sc.Messages / (o.ConsumerRate - usual))
	}
	return sc
}
