package policy

import (
	"cmp"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// Annotate gives clients their roles and subscriptions their approvals.
func (p *Policy) Annotate(s *model.Snapshot) {
	for i := range s.Clients {
		p.annotateClient(&s.Clients[i])
	}
	p.annotateBridges(s)
	p.annotateRetained(s)
	annotateProducts(s)
	p.annotateVacant(s)
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		sub.Approval = nil
		sub.Auditor = strings.HasPrefix(sub.Client, model.IDPrefix) && p.IsAuditor(s.SessionOf(sub.Client))
		switch {
		case sub.Self || !topic.HasWildcard(sub.Filter):
		case sub.Auditor:
			sub.Approval = auditorsApproval(s.Client(sub.Client), sub.Filter)
		case len(p.Wildcards) > 0:
			sub.Approval = p.ApprovalFor(s.SessionOf(sub.Client), cmp.Or(sub.Narrowest, sub.Filter), s.End)
		}
	}
}

// annotateClient replaces what another policy gave the client of a saved result.
func (p *Policy) annotateClient(c *model.Client) {
	role, guessed := p.RoleOf(c.Session)
	c.Role, c.RoleGuessed = string(role), guessed
	c.Owner = ""
	c.Auditor = p.IsAuditor(c.Session)
	if e := p.EntryOf(c.Session); e != nil && !c.Self {
		c.Owner = e.Owner
	}
}

// RoleOf returns a client's role, and whether that is only guessed from its ID.
func (p *Policy) RoleOf(c *model.Session) (role Role, guessed bool) {
	switch e := p.EntryOf(c); {
	case c.Self:
		return "", false
	case e != nil && e.Role != "":
		return e.Role, false
	case c.Bridge:
		return Bridge, false
	case e == nil && p.Identify(c).Fit == Differs: // its ID is not its own
		return "", false
	}
	role = GuessRole(c.ID)
	return role, role != ""
}

// NeedsQoS1 reports whether the role must not lose messages on a path. Sparkplug B demands QoS 0 for data.
func (r Role) NeedsQoS1(path string) bool {
	return r == Historian && !topic.IsSparkplug(path) && !topic.IsSystem(path)
}

// Broad reports whether a subscription is broad, by its shape or by what it draws.
func (p *Policy) Broad(sub *model.Subscription) bool {
	path := topic.Path(sub.Filter)
	switch {
	case topic.IsSystem(path) || !topic.HasWildcard(path) || sub.Stock || sub.Vacant:
		return false
	case topic.IsBroad(path) || topic.IsBroad(sub.Path()):
		return true
	}
	return sub.Share != nil && *sub.Share >= p.Limits.BroadShare && sub.Load.Topics >= p.Limits.BroadTopics
}
