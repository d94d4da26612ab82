package rules

import (
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

// difference says how a client differs from the entry that has its ID or its login.
func difference(c *model.Session, e *policy.ClientEntry) string {
	var facts []string
	if e.LoginFit(c) == policy.Differs {
		has := "has no login"
		if c.User != "" {
			has = "logs in as " + c.User
		}
		facts = append(facts, has+", not "+strings.ReplaceAll(e.Username, "%c", c.ID))
	}
	if e.AddressFit(c) == policy.Differs {
		from := c.Address
		if ip := policy.IP(from); ip.IsValid() {
			from = ip.String()
		}
		facts = append(facts, "connects from "+from+", not "+e.Address.String())
	}
	listed := "a listed ID"
	if e.ID == policy.AnyID {
		listed = "a listed login"
	}
	return c.Name() + " has " + listed + ", but " + strings.Join(facts, ", and ")
}

// unconfirmed leaves open the clients whose entry asks for more than the evidence gives.
func (p *Pass) unconfirmed(clients examples) {
	if clients.count > 0 {
		p.Unseen("The policy asks for the login or address of %s, which the evidence does not give.", clients).
			ThenSee(p.Coverage.Connects, "Let it connect again during an audit.")
	}
}

// doubtApprovals keeps a check from passing on approvals that may be another client's.
func (p *Pass) doubtApprovals(matters func(*model.Subscription) bool) {
	var clients examples
	for sub := range p.Held() {
		if sub.Approved() && sub.Approval.Unconfirmed && matters(sub) {
			clients.add(sub.Client)
		}
	}
	p.unconfirmed(clients)
}

// departed is what is known of a client that has left.
func departed(d *model.Departure) *model.Session {
	c := &model.Session{ID: d.Client, Connected: new(false)}
	if d.Session != nil {
		c.User, c.Anonymous, c.Address = d.Session.User, d.Session.Anonymous, d.Session.Address
	}
	return c
}

// lastSession also finds a client that has left.
func (p *Pass) lastSession(name string) *model.Session {
	if d := p.DepartureOf(name); d != nil && p.Client(name) == nil {
		return departed(d)
	}
	return p.SessionOf(name)
}

// withLogin names an entry of the policy, as several may have one ID or pattern.
func withLogin(id, username string) string {
	if username == "" {
		return id
	}
	return id + " as " + username
}
