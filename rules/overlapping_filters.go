package rules

import (
	"fmt"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "overlapping-filters", Rank: 13,
		Needs:    model.Subscriptions,
		Title:    "A client's filters overlap",
		What:     "One client holds a filter that another of its filters covers, or two that both match a live topic. It is a warning for a historian with live traffic in the overlap, and otherwise, or if approved, a note. A client gets one finding.",
		Why:      "Brokers may deliver one copy for each filter, at different QoS, so the client stores or handles messages twice.",
		Evidence: "Every subscription; for filters that only partly overlap, their traffic too.",
		Fix:      "Keep one of the filters, or make them disjoint.",
		Settings: "None.",
		Waiver:   "An approval under `wildcards:`.",
		Check:    overlappingFilters,
	})
}

// maxPairwise bounds the work of comparing one client's wildcards with each other.
const maxPairwise = 200

func overlappingFilters(p *Pass) {
	byClient := map[*model.Client][]*model.Subscription{}
	var clients []*model.Client
	for sub, c := range p.Held() {
		if sub.Inferred {
			continue
		}
		if byClient[c] = append(byClient[c], sub); len(byClient[c]) == 2 {
			clients = append(clients, c)
		}
	}
	type overlap struct {
		a, b *model.Subscription
		live bool // some topic matches both
	}
	var index topic.Index[*overlap]
	found := map[*model.Client][]*overlap{}
	for _, c := range clients {
		pairs(byClient[c], func(a, b *model.Subscription, both string) {
			if len(found[c]) < maxPairwise {
				o := &overlap{a: a, b: b}
				found[c] = append(found[c], o)
				index.Add(both, o)
			}
		})
	}
	if len(found) == 0 {
		return
	}
	for _, matched := range matching(p, &index) {
		for _, o := range matched {
			o.live = true
		}
	}
	var traffic trafficUse
	for _, c := range clients {
		var all examples
		var first *overlap
		for _, o := range found[c] {
			if a, b := topic.Path(o.a.Filter), topic.Path(o.b.Filter); o.live || topic.Covers(a, b) || topic.Covers(b, a) {
				if all.add(o.a.Filter + " with " + o.b.Filter); first == nil || o.live && !first.live {
					first = o
				}
			} else if o.b.Exhaustive() {
				traffic.add(o.b)
			} else {
				traffic.add(o.a)
			}
		}
		if first == nil {
			continue
		}
		f := model.Finding{
			Severity: model.Info, Client: c.Name(), Filter: first.a.Filter, Evidence: []string{"overlapping: " + all.String()},
			Message: fmt.Sprintf("%s holds %s and %s, which match the same topics, so it may get messages twice", c.Name(), first.a.Filter, first.b.Filter),
		}
		// A Sparkplug host must hold its STATE topic beside the namespace.
		if first.live && policy.Role(c.Role) == policy.Historian && !topic.IsSparkplug(topic.Path(first.a.Filter)) {
			f.Severity = warnUnlessApproved(first.a)
		}
		p.Report(f)
	}
	p.needsTrafficOf(traffic)
}

// pairs calls f with each two subscriptions that overlap, and the path that both match.
func pairs(subs []*model.Subscription, f func(a, b *model.Subscription, both string)) {
	var wild []*model.Subscription
	var index topic.Index[*model.Subscription]
	for _, sub := range subs {
		if !topic.HasWildcard(sub.Filter) {
			continue
		}
		for _, other := range wild[:min(len(wild), maxPairwise)] {
			if both, ok := topic.Intersect(topic.Path(other.Filter), topic.Path(sub.Filter)); ok {
				f(other, sub, both)
			}
		}
		wild = append(wild, sub)
	}
	for i := 0; i < len(wild) && len(wild) < len(subs); i++ {
		index.Add(topic.Path(wild[i].Filter), wild[i])
	}
	for _, sub := range subs {
		if path := topic.Path(sub.Filter); !topic.HasWildcard(path) {
			for _, other := range index.Match(nil, path) {
				f(other, sub, path)
			}
		}
	}
}
