// Package measure joins the traffic that was counted to the subscriptions that it matches.
package measure

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// Options says which figures a Snapshot gets.
type Options struct {
	// Top is how many of the busiest topics to list: all if 0, none if negative.
	Top int
	// Recent bases each estimate on the last 15 minutes, for a run so long that its mean no longer moves.
	Recent bool
	// AllSubscriptionsKnown lets a client with none have a rate of zero.
	AllSubscriptionsKnown bool
}

// Traffic gives a Snapshot that is being built its totals, and what each subscription and client draws.
func Traffic(s *model.Snapshot, meter *rates.Meter, o Options) {
	var paths []string
	if len(s.Branches) > 0 { // or else no filter has a load, and following them all is wasted
		paths = make([]string, len(s.Subscriptions))
	}
	for i := range paths {
		paths[i] = s.Subscriptions[i].Path()
	}
	view := meter.View(paths)
	s.Totals, s.AllTopics = view.Totals, view.Topics()
	s.Timeline, s.Bursts = view.Timeline, slices.Clone(view.Bursts)
	s.Topics = []rates.Topic{}
	if o.Top >= 0 {
		s.Topics = rates.Busiest(s.AllTopics, o.Top)
		s.ByBranch = Divide(s.AllTopics, maxBranchTotals)
	}

	members, measured := groupMembers(s), s.Measured()
	for i, path := range paths {
		sub := &s.Subscriptions[i]
		if reach := s.Reach(measured, path); reach != model.Unknown {
			sub.Load = view.Loads[i]
			estimate(sub, reach, max(members[sub.Filter], 1), &s.Totals, o.Recent)
		}
	}
	estimateClients(s, o.AllSubscriptionsKnown)
	slices.SortFunc(s.Subscriptions, heaviestFirst)
}

func heaviestFirst(a, b model.Subscription) int {
	if a.Value() != b.Value() {
		return cmp.Compare(b.Value(), a.Value())
	}
	return cmp.Or(strings.Compare(a.Client, b.Client), strings.Compare(a.Filter, b.Filter))
}

// groupMembers counts the connected members of each share group.
func groupMembers(s *model.Snapshot) map[string]int {
	members := map[string]int{}
	for _, sub := range s.Subscriptions {
		if group, _ := topic.Split(sub.Filter); group != "" && !s.Client(sub.Client).Offline() {
			members[sub.Filter]++
		}
	}
	return members
}

// estimate leaves a rate alone that was counted.
func estimate(sub *model.Subscription, reach model.Basis, members int, totals *rates.Totals, recent bool) {
	if totals.Messages > 0 {
		sub.Share = new(float64(sub.Load.Messages) / float64(totals.Messages))
	}
	if sub.Basis == model.Measured {
		return
	}
	rate := sub.Load.Rate
	if recent {
		rate = sub.Load.Windows.Last15m.Rate
		if all := totals.Windows.Last15m.Rate; all > 0 {
			sub.Share = new(rate / all)
		}
	}
	sub.DeliveryRate = model.DeliveryRate{Rate: new(rate / float64(members)), Basis: reach}
}

// estimateClients adds up the subscriptions of each client whose deliveries were
// not counted. Overlapping filters count twice, as MQTT 5 delivers them. Both
// lists must still be in order of name.
func estimateClients(s *model.Snapshot, allKnown bool) {
	rest := s.Subscriptions
	for i := range s.Clients {
		c := &s.Clients[i]
		n := 0
		for n < len(rest) && rest[n].Client == c.Name() {
			n++
		}
		if c.Basis != model.Measured && (n > 0 || allKnown) {
			c.DeliveryRate = sum(rest[:n])
		}
		rest = rest[n:]
	}
}

func sum(subs []model.Subscription) model.DeliveryRate {
	total, known := 0.0, len(subs) == 0
	basis := model.Estimated
	for _, sub := range subs {
		total += sub.Value()
		known = known || sub.Rate != nil
		if !sub.Exhaustive() {
			basis = model.AtLeast
		}
	}
	if !known {
		return model.DeliveryRate{Basis: model.Unknown}
	}
	return model.DeliveryRate{Rate: &total, Basis: basis}
}
