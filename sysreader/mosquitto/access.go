package mosquitto

import (
	"fmt"
	"slices"
	"strconv"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// accessRules is the rules of every listener. It implements evidence.Rules, and never changes.
type accessRules struct {
	gates   []gate
	auditor broker.Certificate
	// bridges is the broker's own sessions, which no rule applies to, and bridgedIn what they publish.
	bridges   map[string]bool
	bridgedIn []string
	// unconfigured is set if the configuration is not known, and so what a certificate stands for.
	unconfigured bool
	version      string // the broker's
	listed       loginList
}

func (r *accessRules) addBridges(bridges []broker.Bridge) {
	r.bridges = map[string]bool{}
	for _, b := range bridges {
		r.bridges[b.Client] = true
		for _, t := range b.Topics {
			if t.In {
				r.bridgedIn = append(r.bridgedIn, t.Filter)
			}
		}
	}
}

// passes has the client at each listener that it may have come in by. It is empty if the rules cannot tell for one.
func (r *accessRules) passes(c *model.Session) (list []pass) {
	switch {
	case r.bridges[c.ID] && c.Address == "":
		return []pass{{gate: &gate{}}}
	case r.unconfigured && c.Self && c.Anonymous && r.auditor.Subject != "":
		return nil
	}
	placed := c.Port != 0 && slices.ContainsFunc(r.gates, func(g gate) bool { return g.Port == c.Port })
	for i := range r.gates {
		if placed && r.gates[i].Port != c.Port {
			continue
		}
		p, known := r.gates[i].admit(c, r.auditor)
		if !known {
			return nil
		}
		list = append(list, p)
	}
	return list
}

// answer is known if every listener that the client may have used gives the same.
func (r *accessRules) answer(c *model.Session, action access.Action, path string) (access.Answer, bool) {
	passes := r.passes(c)
	if passes == nil {
		return access.Answer{}, false
	}
	answer := passes[0].answer(action, path)
	if slices.ContainsFunc(passes[1:], func(p pass) bool { return p.answer(action, path).Extent != answer.Extent }) {
		return access.Answer{}, false
	}
	return answer, true
}

func (r *accessRules) Subscribe(c *model.Session, filter string) (access.Answer, bool) {
	return r.answer(c, access.Subscribe, filter)
}

func (r *accessRules) Read(c *model.Session, path string) (access.Answer, bool) {
	return r.answer(c, access.Read, path)
}

func (r *accessRules) Write(c *model.Session, path string) (access.Answer, bool) {
	return r.answer(c, access.Write, path)
}

func (r *accessRules) MayRead(c *model.Session, name string) (allowed, known bool) {
	passes := r.passes(c)
	if passes == nil {
		return false, false
	}
	allowed = passes[0].mayRead(name)
	return allowed, !slices.ContainsFunc(passes[1:], func(p pass) bool { return p.mayRead(name) != allowed })
}

func (r *accessRules) ReadRules(c *model.Session, path string) (list []access.Rule) {
	for _, p := range r.passes(c) {
		list = append(list, p.readRules(path)...)
		list = append(list, access.Rule{}) // two listeners' rules are not two checks of one
	}
	return list
}

func (r *accessRules) Class(c *model.Session) string {
	var class []byte
	for _, p := range r.passes(c) {
		class = fmt.Appendf(class, "%p %q", p.rules, p.mount)
		for _, rules := range p.rules {
			class = strconv.AppendQuote(class, rules.For(p.who).Class())
		}
	}
	return string(class)
}

func (r *accessRules) Writable() []string {
	paths := slices.Clone(r.bridgedIn)
	for i := range r.gates {
		paths = append(paths, r.gates[i].writable()...)
	}
	return paths
}

func (r *accessRules) LetAuditorRead(c *model.Session, path string) model.Step {
	// A deny is meant, and an audit is no reason to lift it.
	grantable := func(p pass) bool { return p.who.User != "" && !slices.ContainsFunc(p.readRules(path), isDeny) }
	if change := r.GrantRead(c, path); change != nil && grantable(r.passes(c)[0]) {
		return *change
	}
	return model.Step{Do: "Log in with -u NAME, as a user who may read all of " + path + "."}
}
