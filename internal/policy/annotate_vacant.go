package policy

import (
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// annotateVacant marks the filters such as dsmr/# whose branch the site shows no sign of using.
func (p *Policy) annotateVacant(s *model.Snapshot) {
	measuredAll := s.Coverage.Traffic.Complete && s.Totals.Messages > 0 && slices.Contains(s.Measured(), "#")
	vacant := map[string]*model.Subscription{} // by first level
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		sub.Vacant = false
		if !measuredAll || sub.Self || !sub.Exhaustive() || sub.Load == nil || sub.Load.Messages > 0 {
			continue
		}
		if level, rest, _ := strings.Cut(topic.Path(sub.Filter), "/"); rest == "#" && level != "+" && !mayBeSent(s, sub) {
			vacant[level] = sub
		}
	}
	if len(vacant) == 0 {
		return
	}
	// A plant may be silent for the length of an audit, but others still name its branch.
	held := map[string]int{}
	for path, client := range p.namedPaths(s) {
		held[client]++
		level, _, _ := strings.Cut(topic.Path(path), "/")
		if sub := vacant[level]; sub != nil && sub.Client != client {
			delete(vacant, level)
		}
	}
	for _, sub := range vacant {
		received := s.Client(sub.Client).Received
		hadMessages := held[sub.Client] == 1 && received != nil && *received > 0 // before the audit
		sub.Vacant = !hadMessages
	}
}

// mayBeSent reports whether a subscription may get messages that the auditor did not see. A broker can withhold
// a branch in silence, so it takes its count of messages, its access rules or its deliveries to rule that out.
func mayBeSent(s *model.Snapshot, sub *model.Subscription) bool {
	c := s.Client(sub.Client)
	if c == nil || sub.Inferred || sub.Value() > 0 || c.Dropping || c.Queued != nil && *c.Queued > 0 {
		return true
	}
	return s.Coverage.TrafficSeen == nil && !s.Coverage.Access.Complete && !c.DeliveriesSeen
}

// namedPaths yields the paths that the site is known to use, each with the client that holds it, if one does.
func (p *Policy) namedPaths(s *model.Snapshot) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := range s.Subscriptions {
			if sub := &s.Subscriptions[i]; !sub.Self && !yield(sub.Filter, sub.Client) {
				return
			}
		}
		var paths []string
		for i := range s.Clients {
			for _, published := range s.Clients[i].Publishes {
				paths = append(paths, published.Branch)
			}
		}
		for _, e := range p.Expect {
			paths = append(paths, e.Filter)
		}
		for _, w := range p.Wildcards {
			paths = append(paths, w.Filter)
		}
		if s.Retained != nil {
			for _, b := range s.Retained.Branches {
				paths = append(paths, b.Filter)
			}
		}
		for _, path := range paths {
			if !yield(path, "") {
				return
			}
		}
	}
}
