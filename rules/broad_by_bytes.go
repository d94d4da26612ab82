package rules

import (
	"cmp"
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/product"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// wholeSite is the share of the site's bytes at which a connection seems to get
// everything. It is well under 1, as acknowledgements add to what clients send.
const wholeSite = 0.7

// suspect is a connection that holds a broad filter, or seems to.
type suspect struct {
	model.Finding
	// path is the least filter that would do; empty if only its bytes are known.
	path string
}

// weight is how much a connection is sent, in words and as a share of what the site publishes.
func weight(c *model.Client) (words string, share float64) {
	if k := c.Socket; k != nil && k.ShareOfSite != nil && k.SentRate != nil {
		return fmt.Sprintf("is sent %s/s (%s since it connected)", show.Bytes(*k.SentRate), show.Bytes(float64(k.SentBytes))), *k.ShareOfSite
	}
	if w := c.Wire; w != nil && w.ShareOfSite != nil {
		return "received " + show.Bytes(float64(w.ReceivedBytes)) + " over TLS", *w.ShareOfSite
	}
	return "", 0
}

// broadByBytes reports connections by their size, unless their filters are known or approved.
// It returns those that have no name.
func broadByBytes(p *Pass) (nameless []suspect) {
	if p.Coverage.Subscriptions.Complete {
		return nil
	}
	for c := range p.Others() {
		words, share := weight(c)
		if share < wholeSite || !c.Online() || p.filtersAccountFor(c) || p.hasApproval(c) {
			continue
		}
		f := model.Finding{
			Severity: model.Warning, Client: c.Name(), Evidence: append(describe(c), "no known filter explains its bytes"),
			Message: fmt.Sprintf("%s %s, %s of what the whole site published, so it probably holds a broad filter", c.Name(), words, show.Percent(share)),
			Fix:     narrowingStep(c),
		}
		if perhaps := product.Perhaps(c.ID, "#"); perhaps != nil {
			p.doubtStock(&f, perhaps)
		}
		if policy.Role(c.Role) == policy.Historian { // narrow filters may add up to that, and it is its job
			f.Severity = model.Info
		}
		if c.ID == "" {
			nameless = append(nameless, suspect{Finding: f})
		} else {
			p.Report(f)
		}
	}
	return nameless
}

// filtersAccountFor reports whether a client is judged by its filters. Narrow ones that
// explain little of its bytes do not count: the auditor may measure less than it gets.
func (p *Pass) filtersAccountFor(c *model.Client) bool {
	unexplained := c.Socket != nil && c.Socket.Explained != nil && *c.Socket.Explained < 0.5
	return slices.ContainsFunc(p.Subscriptions, func(s model.Subscription) bool {
		return s.Client == c.Name() && (!unexplained || p.Policy.Broad(&s))
	})
}

func (p *Pass) hasApproval(c *model.Client) bool {
	return slices.ContainsFunc(p.Policy.ApprovalsOf(c.Session), func(w *policy.WildcardEntry) bool { return w.Approval(p.End).Fault == "" })
}

// reportNameless accuses no connection that may be an approved client, which cannot be told without its ID.
func (p *Pass) reportNameless(suspects []suspect) {
	if suspects == nil {
		return
	}
	absent := p.approvalsOutOfSight()
	var addresses, approved, evidence []string
	for _, s := range suspects {
		excused := false
		for _, w := range absent {
			if p.mayCover(w, s.path) {
				excused, approved = true, append(approved, w.Client)
			}
		}
		if !excused {
			s.Fix, s.Steps = namingStep+" Leave it connected until you know: it may be a historian.", nil
			p.Report(s.Finding)
			continue
		}
		addresses, evidence = append(addresses, s.Client), append(evidence, s.Message)
	}
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	approved = slices.Compact(slices.Sorted(slices.Values(approved)))
	switch {
	case len(addresses) > len(approved):
		p.Report(model.Finding{
			Severity: model.Warning, Evidence: evidence[:min(len(evidence), maxSuspects)],
			Message: fmt.Sprintf("%s draw most of the site (%s), and the policy approves only %s",
				show.Plural(len(addresses), "connection"), show.List(addresses, 3), show.List(approved, 3)),
			Fix: namingStep + " Disconnect none of them until you know which is approved.",
		})
	case len(addresses) > 0:
		p.Unseen("Most of the site goes to %s, which may be %s, whose filter is approved.", show.List(addresses, 3), show.List(approved, 3)).Then(namingStep)
	}
}

const (
	maxSuspects = 10
	namingStep  = "Look up the address in the broker's log, which gives the client's ID."
)

// approvalsOutOfSight lists the valid approvals whose clients are none of the connections that have a name.
func (p *Pass) approvalsOutOfSight() []policy.WildcardEntry {
	var inSight []*model.Session
	for i := range p.Clients {
		if c := &p.Clients[i]; (c.Socket != nil || c.Wire != nil) && c.Online() {
			inSight = append(inSight, c.Session)
		}
	}
	named := p.Policy.Naming(inSight)
	var absent []policy.WildcardEntry
	for i, w := range p.Policy.Wildcards {
		if !named[i] && w.Approval(p.End).Fault == "" {
			absent = append(absent, w)
		}
	}
	return absent
}

// mayCover reports whether an approval covers a path or, with none, could account for most of the site.
func (p *Pass) mayCover(w policy.WildcardEntry, path string) bool {
	if path != "" {
		return topic.Covers(topic.Path(w.Filter), path)
	}
	role, _ := p.Policy.RoleOf(&model.Session{ID: w.Client})
	return role == policy.Historian || p.Policy.Broad(&model.Subscription{Holding: &model.Holding{Filter: w.Filter}})
}

func leastPath(sub *model.Subscription) string { return topic.Path(cmp.Or(sub.Narrowest, sub.Filter)) }
