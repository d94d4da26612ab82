package model

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// Measure adds the traffic: totals, the top busiest topics (all if 0, none if
// negative), and what each subscription and client draws.
func (s *Snapshot) Measure(meter *rates.Meter, top int) {
	paths := s.Paths()
	view := meter.View(paths)
	s.Totals, s.AllTopics = view.Totals, view.Topics()
	if top >= 0 {
		s.Topics, s.ByBranch = rates.Busiest(s.AllTopics, top), Divide(s.AllTopics, maxBranchTotals)
	}
	s.Timeline, s.Bursts = view.Timeline, view.Bursts
	for i := range s.Bursts {
		s.Bursts[i].Recovery = recovery(&s.Bursts[i], s.backlogs)
	}
	if n := s.Totals.Overflow.Messages; n > 0 {
		s.Coverage.Gaps = append(s.Coverage.Gaps, Gap{Kind: GapLimit, Source: "rates", Detail: fmt.Sprintf(
			"the topic limit was reached at %s; %s on further topics are in the totals only (raise --max-topics)",
			show.Plural(s.Totals.Topics, "topic"), show.Plural(n, "message"))})
	}

	if s.MayHaveLost() && !s.Coverage.SeesConnects { // a log would name the client
		s.Coverage.Gaps = append(s.Coverage.Gaps, Gap{Kind: GapWithheld, Source: "probe", Detail: fmt.Sprintf(
			"the broker dropped %s under load, and does not say for whom; if for the auditor, counts are too low", show.Plural(*s.Coverage.Dropped, "message"))})
	}

	members := map[string]int{} // of each share group
	for _, sub := range s.Subscriptions {
		if group, _ := topic.Split(sub.Filter); group != "" && !s.Client(sub.Client).Offline() {
			members[sub.Filter]++
		}
	}
	measured, loads := s.Measured(), view.Loads
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		reach := s.Reach(measured, paths[i])
		if sub.Basis != Measured {
			sub.DeliveryRate = DeliveryRate{Basis: reach}
		}
		if reach == Unknown {
			continue
		}
		if sub.Load = &loads[i]; sub.Basis != Measured {
			sub.Rate = new(loads[i].Rate / float64(max(members[sub.Filter], 1)))
		}
		if s.Totals.Messages > 0 {
			sub.Share = new(float64(loads[i].Messages) / float64(s.Totals.Messages))
		}
	}
	s.sortSubscriptions()
	s.estimateClients()
}

// calmRate is a rate up to which a broker never needs to drop for the auditor.
const calmRate = 1000

// MayHaveLost reports whether the broker dropped messages that could have been the auditor's.
func (s *Snapshot) MayHaveLost() bool {
	return s.Coverage.Dropped != nil && *s.Coverage.Dropped > 0 && s.Totals.PeakRate > calmRate
}

// PreferRecent bases each estimate on the last 15 minutes, for a run so long
// that its mean no longer moves. Call it after Measure.
func (s *Snapshot) PreferRecent() {
	all := s.Totals.Windows.Last15m.Rate
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		if sub.Load == nil || sub.Load.Rate == 0 || sub.Basis == Measured {
			continue
		}
		recent := sub.Load.Windows.Last15m.Rate
		if sub.Rate = new(*sub.Rate / sub.Load.Rate * recent); all > 0 { // a group member's part stays the same
			sub.Share = new(recent / all)
		}
	}
	s.sortSubscriptions()
	s.estimateClients()
}

// Reach says how well the measured branches account for a filter's traffic.
func (s *Snapshot) Reach(measured []string, path string) Basis {
	switch {
	case s.Totals.Seconds == 0 || strings.HasPrefix(path, "$SYS"):
		return Unknown
	case topic.Covered(measured, path) && s.Totals.Overflow.Messages == 0:
		return Estimated
	case slices.ContainsFunc(measured, func(branch string) bool { return topic.Overlap(branch, path) }):
		return AtLeast
	}
	return Unknown
}

// estimateClients adds up the subscriptions of each client whose deliveries
// were not counted. Overlapping filters count twice, as MQTT 5 delivers them.
func (s *Snapshot) estimateClients() {
	partial := map[*Client]bool{}
	for i := range s.Clients {
		if c := &s.Clients[i]; c.Basis != Measured {
			c.DeliveryRate = DeliveryRate{Basis: Unknown}
		}
	}
	for _, sub := range s.Subscriptions {
		c := s.Client(sub.Client)
		if c.Basis == Measured {
			continue
		}
		partial[c] = partial[c] || !sub.Exhaustive()
		if sub.Rate != nil {
			c.DeliveryRate = DeliveryRate{new(c.Value() + *sub.Rate), Estimated}
		}
		if partial[c] && c.Rate != nil {
			c.Basis = AtLeast
		}
	}
	for i := range s.Clients {
		c := &s.Clients[i]
		if _, holds := partial[c]; !holds && c.Rate == nil && s.Coverage.Subscriptions.Complete {
			c.DeliveryRate = DeliveryRate{new(0.0), Estimated}
		}
	}
}
