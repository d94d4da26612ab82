package policy

import (
	"cmp"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// Annotate gives clients their roles and subscriptions their approvals.
func (p *Policy) Annotate(s *model.Snapshot) {
	for i := range s.Clients {
		p.annotateClient(&s.Clients[i])
	}
	approvals := p.approvals(s.End)
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		sub.Approval = nil
		if !sub.Self && topic.HasWildcard(sub.Filter) {
			sub.Approval = approvals.find(sub.Client, cmp.Or(sub.Narrowest, sub.Filter))
		}
	}
}

func (p *Policy) annotateClient(c *model.Client) {
	// A saved result has what another policy gave it.
	c.Role = ""
	c.RoleGuessed = false
	c.Owner = ""
	if c.Self {
		return
	}
	if e := p.Entry(c.Name()); e != nil {
		c.Role = string(e.Role)
		c.Owner = e.Owner
	}
	if c.Role != "" {
		return
	}
	if c.Bridge {
		c.Role = string(Bridge)
		return
	}
	c.Role = string(GuessRole(c.ID))
	c.RoleGuessed = c.Role != ""
}

// Broad reports whether a subscription is broad, by its shape or by what it draws.
func (p *Policy) Broad(sub *model.Subscription) bool {
	path := topic.Path(sub.Filter)
	switch {
	case topic.IsSystem(path) || !topic.HasWildcard(path):
		return false
	case topic.IsOpenEnded(path) && topic.Literals(path) <= 1:
		return true
	}
	return sub.Share != nil && *sub.Share >= p.Limits.BroadShare && sub.Load.Topics >= p.Limits.BroadTopics
}
