package policy

import (
	"cmp"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// Annotate gives clients their roles and subscriptions their approvals.
func (p *Policy) Annotate(s *model.Snapshot) {
	for i := range s.Clients {
		c := &s.Clients[i]
		c.Role, c.RoleGuessed, c.Owner = "", false, ""
		if e := p.Entry(c.Name()); c.Self {
			continue
		} else if e != nil {
			c.Role, c.Owner = string(e.Role), e.Owner
		}
		if c.Role == "" {
			if c.Role = string(GuessRole(c.ID)); c.Bridge {
				c.Role = string(Bridge)
			}
			c.RoleGuessed = c.Role != "" && !c.Bridge
		}
	}
	approvals := p.approvals(s.End)
	for i := range s.Subscriptions {
		sub := &s.Subscriptions[i]
		if sub.Approval = nil; !sub.Self && topic.HasWildcard(sub.Filter) {
			sub.Approval = approvals.find(sub.Client, cmp.Or(sub.Narrowest, sub.Filter))
		}
	}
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
