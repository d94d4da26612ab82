package rules

import (
	"fmt"
	"slices"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "broad-filter", Core: true, Rank: 1,
		Title: "A broad filter has no valid approval",
		What: "A filter is broad if it ends in `#` and has at most one literal level, or if it is a wildcard that draws half or more of the measured messages across at least 100 topics. `$` filters are exempt. " +
			"It is an error once held for `long_lived`, a warning if it predates the evidence so that its age is unknown, and a note while it is known to be younger. " +
			"In a capture, so is a TLS connection of unknown filters that receives 70% or more of the bytes that the site publishes.",
		Why:      "A filter left over from commissioning draws a copy of everything for months, and nobody remembers agreeing to it.",
		Needs:    "Every subscription. The share of traffic needs a probe or a capture.",
		Fix:      "Disconnect the client, or narrow its filter to the branches that it uses. If it must stay, approve it under `wildcards:` in the policy with an owner and a purpose.",
		Settings: "`limits.long_lived` (24h), `limits.broad_share` (0.5), `limits.broad_topics` (100).",
		Waiver:   "An entry under `wildcards:` that names an owner and a purpose and has not expired. It covers that filter and narrower ones.",
		Check:    broadFilter,
	})
}

func broadFilter(p *Pass) {
	p.Needs(p.Coverage.Subscriptions)
	limit := p.Policy.Limits.LongLived
	var unmeasured examples
	for sub, client := range p.Held() {
		if sub.Approved() {
			continue
		}
		if !p.Policy.Broad(sub) {
			if !sub.Exhaustive() && topic.HasWildcard(sub.Filter) && !topic.IsSystem(topic.Path(sub.Filter)) {
				unmeasured.add(sub.Filter)
			}
			continue
		}
		f := model.Finding{Severity: model.Info, Client: sub.Client, Filter: sub.Filter, Evidence: p.evidence(sub)}
		f.Message = fmt.Sprintf("%s has held %s for %s (limit %s)", sub.Client, sub.Filter, p.heldFor(sub), limit)
		switch {
		case p.age(sub) >= time.Duration(limit):
			f.Severity = model.Error
		case !sub.SinceExact:
			f.Severity = model.Warning
			f.Message = fmt.Sprintf("%s holds %s, made before the evidence begins", sub.Client, sub.Filter)
		}
		if sub.Inferred {
			f.Message = fmt.Sprintf("%s receives %s (inferred, %s confidence)", sub.Client, sub.Filter, sub.Confidence)
			if client.Online() && !client.Since.IsZero() {
				f.Message += ", has been connected for " + show.Duration(p.End.Sub(client.Since))
			}
		}
		if client.Offline() && !client.Gone {
			f.Message += ", in an offline session"
		} else if sub.Rate != nil {
			f.Message += ", and draws " + sub.Words()
		}
		if a := sub.Approval; a != nil {
			f.Message += "; its approval " + a.Fault
			f.Fix = fmt.Sprintf("Give the policy's `wildcards:` entry for %s an owner, a purpose and a later expiry, or remove the subscription.", a.Filter)
		}
		p.Report(f)
	}
	broadEncrypted(p)
	p.unmeasured(unmeasured)
}

// wholeSite is the share of the site's bytes at which a connection seems to get
// everything. It is well under 1, as acknowledgements add to what clients send.
const wholeSite = 0.7

// broadEncrypted reports TLS connections by their size, unless their filters are known or approved.
func broadEncrypted(p *Pass) {
	for i := range p.Clients {
		c := &p.Clients[i]
		if c.Self || !c.Online() || c.Wire == nil || c.Wire.ShareOfSite == nil || *c.Wire.ShareOfSite < wholeSite {
			continue
		}
		if slices.ContainsFunc(p.Subscriptions, func(s model.Subscription) bool { return s.Client == c.Name() }) ||
			slices.ContainsFunc(p.Policy.Wildcards, func(w policy.WildcardEntry) bool {
				return policy.MatchID(w.Client, c.Name()) && w.Approval(p.End).Fault == ""
			}) {
			continue
		}
		p.Report(model.Finding{
			Severity: model.Warning, Client: c.Name(), Evidence: append(describe(c), "its filters are hidden by TLS"),
			Message: fmt.Sprintf("%s received %s over TLS, %s of what the whole site published, so it probably holds a broad filter",
				c.Name(), show.Bytes(float64(c.Wire.ReceivedBytes)), show.Percent(*c.Wire.ShareOfSite)),
		})
	}
}
