package flow

import (
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

// client is one publisher or subscriber, before any share a row.
type client struct {
	name  string
	mark  Mark
	wires []wire
}

// wire is a path that a client publishes to or holds.
type wire struct {
	path string
	// rate is what it carries, and due what it should. A publisher's are counts.
	rate, due  float64
	unmeasured bool
	inferred   bool
	mark       Mark
	// brokenAt, if set, is a topic of the one branch that is known to be Broken.
	brokenAt string
}

func (c *client) add(w wire) {
	c.wires = append(c.wires, w)
	c.mark = max(c.mark, w.mark)
}

// side is the clients of one column.
type side struct {
	clients []client
	at      map[string]int
}

func (s *side) client(name string) *client {
	i, known := s.at[name]
	if !known {
		i = len(s.clients)
		s.at[name] = i
		s.clients = append(s.clients, client{name: name})
	}
	return &s.clients[i]
}

// subject is what a finding is about. Either part may be empty.
type subject struct{ client, filter string }

// marks is the warnings and errors of the rules that the picture shows. Going by them, it accuses nobody whom the report does not.
type marks map[string][]subject

func marksOf(r *model.Result) marks {
	m := marks{}
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Severity >= model.Warning {
			m[f.Rule] = append(m[f.Rule], subject{f.Client, f.Filter})
			for _, c := range f.Explains {
				m[c.Rule] = append(m[c.Rule], subject{c.Client, c.Filter})
			}
		}
	}
	return m
}

func (m marks) subjects(rules ...string) map[subject]bool {
	set := map[subject]bool{}
	for _, rule := range rules {
		for _, s := range m[rule] {
			set[s] = true
		}
	}
	return set
}

func (m marks) clients(rule string) map[string]bool {
	set := map[string]bool{}
	for _, s := range m[rule] {
		set[s.client] = true
	}
	return set
}

func subscribersOf(r *model.Result, m marks) []client {
	s := side{make([]client, 0, len(r.Clients)), make(map[string]int, len(r.Clients))}
	unapproved, starved := m.subjects("broad-filter", "unowned-wildcard"), m.clients("not-delivered")
	for i := range r.Subscriptions {
		sub := &r.Subscriptions[i]
		if sub.Self || sub.Auditor {
			continue
		}
		w := wire{path: sub.Path(), rate: sub.Value(), due: sub.Value(), unmeasured: !sub.Sent().Exhaustive(), inferred: sub.Inferred}
		switch lack := sub.Lacks(); {
		case unapproved[subject{sub.Client, sub.Filter}]:
			w.mark = Unapproved
		case lack != nil && starved[sub.Client]:
			w.mark, w.due = Broken, sub.DeliveryRate.Value()
			if !lack.Whole && lack.Cause == model.Withheld {
				w.brokenAt = lack.Topic
			}
		}
		s.client(sub.Client).add(w)
	}
	for _, f := range m["broad-filter"] {
		if f.filter == "" { // only its bytes are known
			s.client(f.client).add(wire{path: "#", unmeasured: true, inferred: true, mark: Unapproved})
		}
	}
	for _, f := range m["suback-rejected"] {
		if c := r.Client(f.client); c == nil || !c.Self {
			s.client(f.client).addBroken(topic.Path(f.filter))
		}
	}
	for _, f := range m["missing-client"] {
		if !publishesOnly(r, f.client) {
			s.client(f.client).mark = Broken
		}
	}
	s.markUnknown(m)
	return s.clients
}

func publishersOf(r *model.Result, m marks) []client {
	s := side{at: map[string]int{}}
	for i := range r.Clients {
		for _, p := range r.Clients[i].Publishes {
			if !topic.IsSystem(p.Branch) {
				count := float64(p.Messages)
				s.client(r.Clients[i].Name()).add(wire{path: p.Branch, rate: count, due: count, inferred: p.Inferred})
			}
		}
	}
	denied := m.clients("publish-denied")
	for _, d := range r.Denials {
		if denied[d.Client] && d.Topic != "" && !d.Over {
			s.client(d.Client).addBroken(d.Topic)
		}
	}
	down := m.clients("bridge-down")
	for i := range r.Bridges {
		if b := &r.Bridges[i]; down[b.ID()] {
			c := s.client(b.ID())
			c.mark = Broken
			for _, t := range b.Topics {
				if t.In {
					c.addBroken(t.Filter)
				}
			}
		}
	}
	for _, f := range m["missing-client"] {
		if publishesOnly(r, f.client) {
			c := s.client(f.client)
			c.mark = Broken
			for _, p := range r.PublishedBy(f.client) {
				c.addBroken(p.Branch)
			}
		}
	}
	s.markUnknown(m)
	return s.clients
}

// addBroken marks the client, and draws a link if the evidence gives the path.
func (c *client) addBroken(path string) {
	c.mark = Broken
	if path != model.TopicNotSeen && path != model.FilterNotLogged {
		c.add(wire{path: path, mark: Broken})
	}
}

func (s *side) markUnknown(m marks) {
	for _, f := range m["unknown-client"] {
		if i, drawn := s.at[f.client]; drawn {
			s.clients[i].mark = max(s.clients[i].mark, Unapproved)
		}
	}
}

// publishesOnly picks the column of a listed client that is not there.
func publishesOnly(r *model.Result, id string) bool {
	var role string
	if c := r.Client(id); c != nil {
		role = c.Role
	} else if i := slices.IndexFunc(r.Register.Absent, func(l model.ListedClient) bool { return l.ID == id }); i >= 0 {
		role = r.Register.Absent[i].Role
	}
	return policy.Role(role) == policy.Gateway || policy.Role(role) == policy.Bridge
}
