package rules

import (
	"cmp"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

const notDeliveredID = "not-delivered"

func init() {
	register(&Rule{
		ID: notDeliveredID, Core: true, Rank: 2,
		Needs: model.Subscriptions,
		Title: "A client is not sent what its filter matches",
		What: "A connected client is sent none, or only part, of the live traffic that a granted filter matches. " +
			"The finding names the cause: an access rule, a full in-flight window, a full socket or queue, `$share` on a broker without it, " +
			"or the client's Maximum Packet Size. It is an error for a historian or an alarm service, also while a filter that the rules withhold is idle, " +
			"and otherwise a warning. For other clients, it is a note if a `deny` line takes out a part, or an unapproved broad filter. " +
			"So is an idle filter, unless the policy approves it or a rule for it looks misspelt. " +
			"For a client with no filter in sight, the policy's approvals are set against the access rules.",
		Why: "The broker grants the filter and the client stays connected, so the data is missed only when someone looks for it.",
		Evidence: "Every subscription, and one of: the access rules in force, each delivery from a debug log or a capture, socket counters that fit to the byte, " +
			"or a broker that checks rights only at SUBSCRIBE. Without deliveries or socket counters, a stall shows only once the broker queues or drops.",
		Fix:      "Run `mqttaudit why --client ID`, which follows the path from the publisher to the client.",
		Settings: "`role: historian` or `role: alarm` under `clients`.",
		Waiver:   "Narrow the filter to what the client may read, or set the rule's severity under `rules:`.",
		Check:    notDelivered,
	})
}

// lack is a client's filters that fall short for one cause, the heaviest first.
type lack struct {
	client   *model.Client
	severity model.Severity
	subs     []*model.Subscription
}

func notDelivered(p *Pass) {
	type key struct {
		client *model.Client
		cause  model.ShortfallCause
		isNote bool
	}
	var lacks []*lack
	byKey := map[key]*lack{}
	var doubts deliveryDoubts
	for sub, c := range p.Held() {
		if c.Offline() || c.Dialled() {
			continue
		}
		short := sub.Lacks()
		if short == nil {
			doubts.weigh(p, sub, c)
			continue
		}
		severity := p.lackSeverity(sub, c)
		k := key{c, short.Cause, severity == model.Info}
		if byKey[k] == nil {
			byKey[k] = &lack{client: c, severity: severity}
			lacks = append(lacks, byKey[k])
		}
		byKey[k].subs = append(byKey[k].subs, sub)
	}
	for _, l := range lacks {
		p.Report(p.lackFinding(l))
	}
	p.reportBarredApprovals()
	doubts.report(p)
}

func mustGetAll(c *model.Client) bool {
	return policy.Role(c.Role) == policy.Historian || policy.Role(c.Role) == policy.Alarm
}

func (p *Pass) lackSeverity(sub *model.Subscription, c *model.Client) model.Severity {
	short := sub.Lacks()
	idle := sub.Exhaustive() && p.Coverage.Traffic.Complete && sub.Load != nil && sub.Load.Messages == 0 && short.Missed == 0
	carved := sub.Rights != nil && sub.Rights.Denied && sub.Rights.Extent == access.Part
	// An alarm is idle until it matters, so only a filter that nothing speaks for is let off.
	meant := sub.Rights != nil && sub.Rights.Misspelt || sub.Approved() && !sub.Stock
	shutOut := sub.Rights != nil && sub.Rights.Denied && p.Policy.Broad(sub) && !sub.Approved()
	switch {
	case short.Cause == model.Withheld && shutOut && !mustGetAll(c) && !sub.Stock: // the rules do their job, and broad-filter names it
		return model.Info
	case short.Cause == model.Withheld && carved && policy.Role(c.Role) != policy.Historian:
		return model.Info
	case mustGetAll(c) && (!idle || !c.RoleGuessed):
		return model.Error
	case short.Cause == model.Withheld && idle && !meant && !mustGetAll(c):
		return model.Info
	}
	return model.Warning
}

// deliveryDoubts is the subscriptions that are not known to be sent all that they match.
type deliveryDoubts struct {
	unseen, barred, behind, queueing examples
	// byTraffic is those that lack none of the traffic that was measured.
	byTraffic trafficUse
}

func (d *deliveryDoubts) weigh(p *Pass, sub *model.Subscription, c *model.Client) {
	name := []string{sub.Filter, " of ", sub.Client}
	delivery := cmp.Or(sub.Delivery, &model.Delivery{})
	ruled := sub.Rights != nil && p.Coverage.Access.Complete
	switch {
	case delivery.Behind:
		d.behind.add(name...)
	case sub.Rights != nil && sub.Rights.Extent == access.None && !delivery.Seen:
		d.barred.add(name...)
	case delivery.Counted, sub.Inferred:
	case c.QueueRises >= 2, p.MayBeStalled(c):
		d.queueing.add(c.Name())
	case ruled && (sub.Rights.Extent == access.All || topic.IsSystem(topic.Path(sub.Filter))):
	case ruled:
		d.byTraffic.add(sub)
	case p.Broker.ChecksOnlySubscribe:
	case delivery.Weighed && (delivery.Seen || !mustGetAll(c)):
		d.byTraffic.add(sub)
	default:
		d.unseen.add(name...)
	}
}

func (d *deliveryDoubts) report(p *Pass) {
	p.needsTrafficOf(d.byTraffic)
	switch rules := p.Coverage.Access; {
	case d.unseen.count == 0:
	case rules.Complete:
		p.Unseen("The access rules do not tell what is sent to %s.", d.unseen).ThenSee(p.Coverage.Deliveries, "")
	case rules.Missing == "":
		p.Unseen("The result does not say what the broker delivers.").Then("Audit again.")
	case !p.Coverage.Deliveries.Unobserved && !p.Coverage.Deliveries.Complete: // the source that is in use is the nearest way
		p.Needs(model.Deliveries)
	default:
		p.Needs(model.Access)
	}
	if d.barred.count > 0 && p.Coverage.HasGap(model.NotReloaded) {
		p.Unseen("The edited rules would withhold %s.", d.barred).Then("If that is not meant, correct them before you reload.")
	} else if d.barred.count > 0 {
		p.Unseen("The access rules that were read would withhold %s, but are not known to be in force.", d.barred).ThenSee(p.Coverage.Access, "")
	}
	if d.behind.count > 0 {
		p.Unseen("Messages for %s seem to be missing, but too few came to be sure.", d.behind).Then(listenLonger)
	}
	if d.queueing.count > 0 {
		p.Unseen("Messages are piling up for %s.", d.queueing).Then(listenLonger)
	}
}

// stalledClients is those of which a not-delivered finding says that they do not take their messages.
func (p *Pass) stalledClients() map[*model.Client]bool {
	stalled := map[*model.Client]bool{}
	if level, set := p.Policy.Rules[notDeliveredID]; set && level == model.Off {
		return stalled
	}
	for sub, c := range p.Held() {
		if short := sub.Lacks(); short != nil && (short.Cause.IsStall() || short.Cause == model.QueueFull) {
			stalled[c] = true
		}
	}
	return stalled
}
