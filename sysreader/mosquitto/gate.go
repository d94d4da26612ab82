package mosquitto

import (
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/sysreader/broker"
)

// gate is a listener, with the rules of its checks.
type gate struct {
	broker.Gate
	// rules has one for each check. It is of no use if some are unknown.
	rules   []*access.Rules
	unknown bool
}

// pass is one client at one gate.
type pass struct {
	*gate
	who access.Who
	// mount goes before the client's own paths. Those from the broker have it already.
	mount string
}

// admit works out who a client is to the gate's rules, and reports whether enough is known for that.
func (g *gate) admit(c *model.Session, auditor broker.Certificate) (pass, bool) {
	p := pass{gate: g, who: access.Who{ClientID: c.ID, User: c.User}}
	hasUser := c.User != "" || c.Anonymous
	if c.Self || c.Wire != nil {
		p.mount = g.MountPoint
	}
	// The auditor knows only what it sent. Any other client is known by what the broker made of that.
	switch {
	case c.Self && g.CommonNameIsUser:
		p.who.User, hasUser = auditor.CommonName, auditor.CommonName != ""
	case c.Self && g.SubjectIsUser:
		p.who.User, hasUser = auditor.Subject, auditor.Subject != ""
	case g.UserIsID && !hasUser:
		p.who.User, hasUser = c.ID, c.ID != ""
	}
	if g.UserIsID {
		p.who.ClientID = p.who.User
	}
	lacks := func(r *access.Rules) bool {
		return !hasUser && r.VariesByUser() || p.who.ClientID == "" && r.VariesByClientID()
	}
	return p, !g.unknown && !slices.ContainsFunc(g.rules, lacks)
}

func (p pass) mounted(path string) string {
	if strings.HasPrefix(path, p.mount) {
		return path
	}
	return p.mount + path
}

// answer asks each check in turn. Dynamic security leaves to the next what it neither allows nor has a rule against.
func (p pass) answer(action access.Action, path string) access.Answer {
	if action != access.Subscribe {
		path = p.mounted(path)
	}
	answer := access.Answer{Extent: access.All}
	for i, rules := range slices.Backward(p.rules) {
		client := rules.For(p.who)
		own := ask(client, action, path)
		switch {
		case i == len(p.rules)-1, own.Extent == access.All, answer.Extent == access.None && (own.Denied || own.Extent == access.Part):
			answer = own
		case action == access.Subscribe || !topic.HasWildcard(path):
			if own.Denied {
				answer = own
			}
		case own.Denied || action == access.Read && slices.ContainsFunc(client.ReadRules(path), isDeny):
			answer = mixed(own, answer)
		}
	}
	return answer
}

// mixed is for a filter of which one check denies a part, and leaves the rest to another. Its topics, one by one, tell more.
func mixed(first, next access.Answer) access.Answer {
	if next.Extent == access.None {
		return next
	}
	first.Extent = access.Part
	return first
}

func isDeny(r access.Rule) bool { return !r.Allow && r.Filter != "" }

func ask(c *access.Client, action access.Action, path string) access.Answer {
	switch action {
	case access.Subscribe:
		return c.Subscribe(path)
	case access.Read:
		return c.Read(path)
	}
	return c.Write(path)
}

func (p pass) mayRead(name string) bool {
	if len(p.rules) == 1 { // the usual case, which needs no reason worked out
		return p.rules[0].For(p.who).MayRead(p.mounted(name))
	}
	return p.answer(access.Read, name).Extent == access.All
}

func (p pass) readRules(path string) (list []access.Rule) {
	mounted := p.mounted(path)
	added := strings.TrimSuffix(mounted, path)
	for _, rules := range p.rules {
		for _, rule := range rules.For(p.who).ReadRules(mounted) {
			rule.Filter = strings.TrimPrefix(rule.Filter, added)
			list = append(list, rule)
		}
	}
	return list
}

// writable lists filters that cover all that the gate's clients may publish to.
func (g *gate) writable() (paths []string) {
	if g.unknown || len(g.rules) == 0 {
		paths = []string{"#"}
	} else {
		for _, rules := range g.rules {
			paths = append(paths, rules.Writable()...)
		}
	}
	if !strings.HasSuffix(g.MountPoint, "/") {
		return paths
	}
	var mounted []string
	for _, path := range paths {
		if part, ok := topic.Intersect(path, g.MountPoint+"#"); ok {
			mounted = append(mounted, part)
		}
	}
	return mounted
}
