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
		Needs: model.Subscriptions,
		Title: "A client's filters overlap",
		What: "One client holds a filter that another of its filters covers, or two that both match a live topic. " +
			"It is a warning for a historian with live traffic in the overlap, and otherwise, or if approved, a note. A client gets one finding. " +
			"Overlaps within a stock product's own branch are exempt. " +
			"A two-way bridge that is sent back what it forwards is a warning; its configuration, a capture or a debug log shows that.",
		Why:      "Brokers may deliver one copy for each filter, at different QoS, so the client stores or handles messages twice.",
		Evidence: "Every subscription; for filters that only partly overlap, their traffic too.",
		Fix:      "Change the filters so that no topic matches both. If one covers the other, keep only that one.",
		Settings: "None.",
		Waiver:   "An approval under `wildcards:`.",
		Check:    overlappingFilters,
	})
}

// maxPairwise bounds the work of comparing one client's wildcards with each other.
const maxPairwise = 200

// overlap is two filters of one client that could match the same topic.
type overlap struct {
	a, b *model.Subscription
	live bool // some topic matches both
}

// nested reports whether one of the filters covers the other.
func (o *overlap) nested() bool {
	a := topic.Path(o.a.Filter)
	b := topic.Path(o.b.Filter)
	return topic.Covers(a, b) || topic.Covers(b, a)
}

func overlappingFilters(p *Pass) {
	p.reportEchoes()
	clients, byClient := p.holdersOfSeveral()
	var index topic.Index[*overlap]
	found := map[*model.Client][]*overlap{}
	for _, c := range clients {
		pairs(byClient[c], func(a, b *model.Subscription, both string) {
			if len(found[c]) < maxPairwise && (!a.Stock || !b.Stock) {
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
		p.reportOverlaps(c, found[c], &traffic)
	}
	p.needsTrafficOf(traffic)
}

// holdersOfSeveral finds the clients with more than one filter. The many with just one get no list.
func (p *Pass) holdersOfSeveral() (clients []*model.Client, byClient map[*model.Client][]*model.Subscription) {
	first := make(map[*model.Client]*model.Subscription, len(p.Clients))
	byClient = map[*model.Client][]*model.Subscription{}
	for sub, c := range p.Held() {
		switch {
		case sub.Inferred:
		case first[c] == nil:
			first[c] = sub
		case byClient[c] == nil:
			clients = append(clients, c)
			byClient[c] = []*model.Subscription{first[c], sub}
		default:
			byClient[c] = append(byClient[c], sub)
		}
	}
	return clients, byClient
}

// reportOverlaps gives a client one finding, and adds to traffic the filters that only traffic could judge.
func (p *Pass) reportOverlaps(c *model.Client, overlaps []*overlap, traffic *trafficUse) {
	var all examples
	var first *overlap
	for _, o := range overlaps {
		switch {
		case o.live || o.nested():
			all.add(o.a.Filter + " with " + o.b.Filter)
			if first == nil || o.live && !first.live {
				first = o
			}
		case o.b.Exhaustive():
			traffic.add(o.b)
		default:
			traffic.add(o.a)
		}
	}
	if first == nil {
		return
	}
	f := model.Finding{
		Severity: model.Info, Client: c.Name(), Filter: first.a.Filter, Evidence: []string{"overlapping: " + all.String()},
		Message: fmt.Sprintf("%s holds %s and %s, which match the same topics, so it may get messages twice", c.Name(), first.a.Filter, first.b.Filter),
	}
	f.Evidence = append(f.Evidence, presumedAmong(first.a, first.b)...)
	// A Sparkplug host must hold its STATE topic beside the namespace.
	if first.live && policy.Role(c.Role) == policy.Historian && !topic.IsSparkplug(topic.Path(first.a.Filter)) {
		f.Severity = warnUnlessApproved(first.a)
	}
	p.Report(f)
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
	if len(wild) < len(subs) { // else no exact filter will be looked up
		for _, sub := range wild {
			index.Add(topic.Path(sub.Filter), sub)
		}
	}
	for _, sub := range subs {
		if path := topic.Path(sub.Filter); !topic.HasWildcard(path) {
			for _, other := range index.Match(nil, path) {
				f(other, sub, path)
			}
		}
	}
}
