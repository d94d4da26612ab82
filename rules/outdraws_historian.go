package rules

import (
	"cmp"
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "outdraws-historian", Rank: 4,
		Needs: model.Subscriptions,
		Title: "A client draws more than the historian",
		What: "A dashboard, HMI, engineering or unknown client draws more messages than the busiest historian. " +
			"A `$share` group counts as one, and a stock product that keeps to its own branch is exempt. " +
			"It is a warning, or a note if the client's heaviest filter is approved. " +
			"Where the historian's messages cannot be measured, the bytes of the connections are compared.",
		Why:      "The historian should be the heaviest consumer. One that draws more almost always has too broad a filter.",
		Evidence: "Every subscription, a historian, and the traffic of its branches or socket counters.",
		Fix:      "Narrow its filter to what it shows.",
		Settings: "`limits.outdraw_margin` (0.05): how much more it must draw.",
		Waiver:   "An approval under `wildcards:`, or another role.",
		Check:    outdrawsHistorian,
	})
}

// consumer is a client, or a share group.
type consumer struct {
	client   *model.Client // a group's first member
	heaviest *model.Subscription
	others   []*model.Subscription // the rest of what makes up its rate
	members  int
	rate     float64
	partial  bool
	lacks    bool // it is sent less than it matches
}

func (c *consumer) name() string {
	if c.members > 1 {
		return fmt.Sprintf("%s with its share group of %d", c.client.Name(), c.members)
	}
	return c.client.Name()
}

// consumers adds up the connected clients' subscriptions, the heaviest first.
func (p *Pass) consumers() (list []*consumer) {
	byClient := map[*model.Client]*consumer{}
	byGroup := map[string]*consumer{}
	for sub, client := range p.Held() {
		if client.Offline() || topic.IsSystem(topic.Path(sub.Filter)) {
			continue
		}
		group, _ := topic.Split(sub.Filter)
		c := cmp.Or(byClient[client], byGroup[sub.Filter])
		if c == nil {
			c = &consumer{client: client, heaviest: sub}
			list = append(list, c)
		} else {
			c.others = append(c.others, sub)
		}
		if byClient[client] == nil {
			byClient[client] = c
			c.members++
		}
		if group != "" {
			byGroup[sub.Filter] = c
		}
		c.rate += drawn(sub, client)
		c.partial = c.partial || !sub.Exhaustive()
		c.lacks = c.lacks || sub.Lacks() != nil
	}
	for _, c := range list { // counted deliveries serve where the traffic was not measured
		if c.partial && c.members == 1 && c.client.Basis == model.Measured && !c.lacks {
			c.rate = c.client.Value()
			c.partial = false
		}
	}
	return list
}

// drawn is the delivered rate. But a historian that falls short is one fault, and not one for each client that now draws more.
func drawn(sub *model.Subscription, c *model.Client) float64 {
	if policy.Role(c.Role) == policy.Historian && sub.Lacks() != nil {
		return sub.DeliveryRate.Value()
	}
	return sub.Value()
}

func outdrawsHistorian(p *Pass) {
	var consumers []*consumer
	if slices.ContainsFunc(p.Clients, func(c model.Client) bool { return policy.Role(c.Role) == policy.Historian }) {
		consumers = p.consumers()
	}
	var historian *consumer
	for _, c := range consumers {
		if policy.Role(c.client.Role) != policy.Historian {
			continue
		}
		if c.partial && c.lacks {
			p.NotChecked("%s is not sent all that it holds, so there is nothing to compare with.", c.name())
			return
		}
		if c.partial {
			outdrawsByBytes(p, fmt.Sprintf("What %s draws was not measured in full.", c.name()), p.measuringStep())
			return
		}
		if historian == nil || c.rate > historian.rate {
			historian = c
		}
	}
	if historian == nil {
		outdrawsByBytes(p, "No connected historian is in sight.", "Give one `role: historian` in the policy.")
		return
	}
	if historian.client.Basis != model.Measured || historian.heaviest.Exhaustive() {
		p.Needs(model.Traffic)
	}
	const leastRate = 1 // below it, a message or two decides
	for _, c := range consumers {
		if !p.shouldDrawLess(c.client) || c.rate < leastRate || c.rate <= historian.rate*(1+p.Policy.Limits.OutdrawMargin) {
			continue
		}
		if holdsOnlyItsOwn(c.client, c.heaviest) && holdsOnlyItsOwn(c.client, c.others...) && !productOf(c.client).NeedsOwner {
			continue
		}
		f := p.findingOn(c.heaviest, warnUnlessApproved(c.heaviest))
		f.Evidence = append(f.Evidence, presumedAmong(c.others...)...)
		f.Message = fmt.Sprintf("%s draws %s, more than %s at %s", c.name(), show.Rate(c.rate), historian.name(), show.Rate(historian.rate))
		if p.isPlainlyBroad(c.heaviest, c.client) {
			f.Fix = narrowingStep(c.client) // as for broad-filter
		}
		if historian.lacks {
			f.Message = fmt.Sprintf("%s draws %s, more than the %s that %s should get", c.name(), show.Rate(c.rate), show.Rate(historian.rate), historian.name())
		}
		p.Report(f)
	}
}

// isPlainlyBroad reports whether broad-filter accuses a named client of this filter, with no doubt.
func (p *Pass) isPlainlyBroad(sub *model.Subscription, c *model.Client) bool {
	return p.Policy.Broad(sub) && sub.Approval == nil && !sub.Stock && perhapsStock(sub, c) == nil && c.ID != ""
}

// shouldDrawLess leaves out a connection with no name, which may be another historian.
func (p *Pass) shouldDrawLess(c *model.Client) bool {
	role := policy.Role(c.Role)
	unknown := role == "" && p.Policy.EntryOf(c.Session) == nil && (c.ID != "" || c.Socket == nil)
	return unknown || role == policy.Dashboard || role == policy.HMI || role == policy.Engineering
}

const (
	// byteMargin allows for one client having TLS, MQTT 5 or QoS 1 and the other not.
	byteMargin = 2
	// leastByteRate is about a message a second.
	leastByteRate = 100
)

// outdrawsByBytes goes by the socket counters. It can find a client, but clears none.
func outdrawsByBytes(p *Pass, whyNotByMessages, next string) {
	// A share group counts as one, and its members are not known. So all historians do.
	var historians []string
	var total float64
	for c := range p.Others() {
		if policy.Role(c.Role) == policy.Historian && c.Socket != nil && c.Socket.SentRate != nil {
			historians, total = append(historians, c.Name()), total+*c.Socket.SentRate
		}
	}
	if historians == nil {
		p.NotChecked("%s", whyNotByMessages).Then(next)
		return
	}
	if total < leastByteRate/byteMargin { // or every client would be accused beside a starved historian
		p.NotChecked("%s is sent next to nothing, so there is nothing to compare with.", show.List(historians, 3))
		return
	}
	p.Unseen("Only the connections' bytes could be compared.").Then(p.measuringStep())
	for c := range p.Others() {
		if c.Socket == nil || c.Socket.SentRate == nil || *c.Socket.SentRate < max(leastByteRate, byteMargin*total) || !p.shouldDrawLess(c) {
			continue
		}
		f := model.Finding{Severity: model.Warning, Client: c.Name(), Evidence: describe(c)}
		f.Message = fmt.Sprintf("%s is sent %s/s, more than %s at %s/s", c.Name(), show.Bytes(*c.Socket.SentRate), show.List(historians, 3), show.Bytes(total))
		if p.hasApproval(c) {
			f.Severity = model.Info
		}
		p.Report(f)
	}
}
