package rules

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "unowned-wildcard", Rank: 15,
		Needs: model.Subscriptions,
		Title: "A permanent wildcard has no owner, or is over its budget",
		What: "A wildcard has been held for `long_lived` with no owner and purpose, or its approval has expired, " +
			"or its mean rate is above the approval's `max_rate`. It is a warning. " +
			"`$` filters and a [stock product](products.md)'s own branch are exempt, though a Sparkplug host needs an owner. " +
			"What `broad-filter` reports is not repeated. " +
			"An approval that matches nothing while every subscription is in sight is a note.",
		Why:      "A wildcard that stays in production is a contract. It needs three things written down: owner, purpose and measured rate.",
		Evidence: "Every subscription and its age, from a log or from `--history`; the traffic, for `max_rate`.",
		Fix:      "Approve it under `wildcards:` with an owner and a purpose (press `a` in `mqttaudit watch`), or remove the subscription.",
		Settings: "`limits.long_lived` (24h); `max_rate` and `expires` in an approval.",
		Waiver:   "A valid approval.",
		Check:    unownedWildcard,
	})
}

func unownedWildcard(p *Pass) {
	limit := p.Policy.Limits.LongLived
	level, set := p.Policy.Rules["broad-filter"]
	broadIsOn := !set || level != model.Off
	var unknownAge, perhaps examples
	var traffic trafficUse
	used := map[approvalKey]bool{}
	for sub, c := range p.Held() {
		a := sub.Approval
		if a != nil {
			used[approvalKey{a.Client, a.Username, a.Filter}] = true
		}
		if !topic.HasWildcard(sub.Filter) || topic.IsSystem(topic.Path(sub.Filter)) {
			continue
		}
		f := model.Finding{Severity: model.Warning, Client: sub.Client, Filter: sub.Filter}
		switch {
		case sub.Approved() && a.MaxRate > 0 && sub.Value() > a.MaxRate:
			f.Message = fmt.Sprintf("%s draws %s on %s, above its budget of %s", sub.Client, sub.Words(), sub.Filter, show.Rate(a.MaxRate))
			f.Fix = fmt.Sprintf("Ask %s to narrow the filter, or raise `max_rate` in its approval.", a.Owner)
		case sub.Approved() && a.MaxRate > 0:
			traffic.add(sub)
		case sub.Approved() || broadIsOn && p.Policy.Broad(sub):
		case a != nil && a.Expired(p.End):
			f.Message = fmt.Sprintf("%s still holds %s, but its approval expired on %s", sub.Client, sub.Filter, a.Expires.Format(time.DateOnly))
			f.Fix = "Renew the approval with a later `expires`, or remove the subscription."
		case sub.Stock && !productOf(c).NeedsOwner:
		case perhapsStock(sub, c) != nil:
			perhaps.add(sub.Filter + " of " + sub.Client)
		case p.age(sub) >= time.Duration(limit):
			f.Message = fmt.Sprintf("%s has held %s for %s (limit %s) with no owner and purpose", sub.Client, sub.Filter, p.heldFor(sub), limit)
		case !sub.SinceExact:
			unknownAge.add(sub.Filter)
		}
		if f.Message != "" {
			f.Evidence = p.evidence(sub)
			p.Report(f)
		}
	}
	if unknownAge.count > 0 {
		p.Unseen("It is not known how long %s has been held.", unknownAge).Then(p.ageStep())
	}
	if perhaps.count > 0 {
		p.Unseen("What is inferred as %s may be a stock product's own filters.", perhaps).ThenSee(p.Coverage.Subscriptions, p.Broker.Advice.Subscriptions)
	}
	p.needsTrafficOf(traffic)
	p.doubtApprovals(func(sub *model.Subscription) bool { return !topic.IsSystem(topic.Path(sub.Filter)) })
	for _, w := range p.Policy.Wildcards {
		if p.Coverage.Subscriptions.Complete && !used[approvalKey{w.Client, w.Username, w.Filter}] && topic.HasWildcard(w.Filter) && !p.isMissed(w.Client) {
			p.Report(model.Finding{
				Severity: model.Info, Client: withLogin(w.Client, w.Username), Filter: w.Filter, Evidence: []string{"every subscription was in sight"},
				Message: fmt.Sprintf("the approval of %s for %s matches nothing any more", w.Filter, withLogin(w.Client, w.Username)),
				Fix:     "Remove it from the policy, unless its client is only away for now.",
			})
		}
	}
}
