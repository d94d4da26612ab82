package access

import (
	"regexp"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Chain is EMQX's sources of rules, in the order in which it asks them. The first rule that matches decides.
//
// Some rules may or may not be for a client. So each question is asked twice: with only the denies among
// those, and with only the allows. The answer is known if both agree.
type Chain []*Rules

// match is a clause that is for a client, or may be.
type match struct {
	*clause
	holds truth
}

// matches reports false if a name that is not known could select rules.
func (ch Chain) matches(p Peer) (list []match, known bool) {
	for _, source := range ch {
		cs := source.clauses
		if p.User == "" && !p.Anonymous && len(cs.byUser) > 0 || p.ClientID == "" && len(cs.byID) > 0 {
			return nil, false
		}
		for _, c := range cs.near(p.Who) {
			if holds := c.who.holds(p); holds != no {
				list = append(list, match{c, holds})
			}
		}
	}
	return list, true
}

// bound makes the client that has the most that these clauses may give it, or the least.
func bound(list []match, p Peer, a Action, most bool) *Client {
	c := &Client{rules: &Rules{format: EMQX}, last: &rule{allow: most}}
	for _, m := range list {
		ifInDoubt := m.allow == most
		if applies := min(m.holds, m.applies[a]); applies == no || applies == maybe && !ifInDoubt {
			continue
		}
		if m.total {
			c.last = &rule{allow: m.allow, line: m.line}
			break
		}
		certain, possible := m.filled(p)
		c.roles = append(c.roles, certain)
		if possible != nil && ifInDoubt {
			c.roles = append(c.roles, possible)
		}
	}
	return c
}

func (ch Chain) bounds(p Peer, a Action) (least, most *Client, known bool) {
	list, known := ch.matches(p)
	return bound(list, p, a, false), bound(list, p, a, true), known
}

var delayed = regexp.MustCompile(`^(\$delayed/[^/]*/)+`)

// checked is what EMQX holds against its rules, of a topic or filter as it was sent.
func checked(a Action, name string) string {
	if a == Subscribe && !strings.HasPrefix(name, "$q/") && !strings.HasPrefix(name, "$oshare/") {
		name = topic.Path(name)
	}
	return delayed.ReplaceAllString(name, "")
}

// Subscribe answers whether EMQX grants a filter, as it was sent. It then withholds nothing of it.
func (ch Chain) Subscribe(p Peer, filter string) (Answer, bool) {
	return ch.answer(p, Subscribe, filter)
}

// Write answers how much of a topic or filter the client may publish to, at any QoS.
func (ch Chain) Write(p Peer, path string) (Answer, bool) { return ch.answer(p, Write, path) }

func (ch Chain) answer(p Peer, a Action, path string) (Answer, bool) {
	least, most, known := ch.bounds(p, a)
	low, high := least.answerAsEMQX(a, checked(a, path)), most.answerAsEMQX(a, checked(a, path))
	switch {
	case !known || low.Extent != high.Extent:
		return Answer{}, false
	case low.Extent == All: // its rule is certain
		return low, true
	}
	return high, true
}

func (c *Client) answerAsEMQX(a Action, path string) Answer {
	var o outcomes
	if a == Subscribe {
		o.add(c.decideAsTopic(path))
	} else if path != "" {
		o = c.survey(a, path)
	}
	if o == (outcomes{}) {
		return Answer{Extent: None}
	}
	return c.explain(a, path, o)
}

// decideAsTopic is EMQX's test of a filter. Its + and # are levels like any other, so a rule
// for a/+ also matches a/#, and one for a/b matches neither.
func (c *Client) decideAsTopic(filter string) decision {
	for _, ro := range c.roles { // each has only allows, or only denies
		ru, _ := c.first(ro, Subscribe, asTopic(filter), topic.Match)
		if exact := ro.literal[filter]; exact != nil && (ru == nil || exact.line.Number < ru.line.Number) {
			ru = exact
		}
		if ru != nil {
			return decision{allow: ru.allow, rule: ru}
		}
	}
	return c.byDefault(Subscribe, filter)
}

// Grants lists what a client gets by subscribing to a path, or may publish to of it.
func (ch Chain) Grants(p Peer, a Action, path string, budget int) (Grants, bool) {
	if a == Read {
		a = Subscribe
	}
	switch answer, known := ch.answer(p, a, path); {
	case !known || answer.Extent == None:
		return nil, known
	case answer.Extent == All:
		return Grants{{Filter: path}}, true
	}
	least, most, _ := ch.bounds(p, a)
	low, high := Listing{Checks: []*Client{least}, Budget: budget}, Listing{Checks: []*Client{most}, Budget: budget}
	grants := low.Allowed(a, path)
	return grants, high.Allowed(a, path).Beyond(grants) == nil && !low.Cut && !high.Cut
}

// Writable lists, in order, filters that cover all that any client may publish to.
func (ch Chain) Writable() (paths []string) {
	ch.eachWriteGrant(func(_ *clause, path string) { paths = append(paths, path) })
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Writers lists, in order, the logins that have a rule of their own for publishing to some of a path.
func (ch Chain) Writers(path string) (users []string) {
	ch.eachWriteGrant(func(c *clause, granted string) {
		if topic.Overlap(granted, path) {
			users = append(users, c.who.users...)
		}
	})
	slices.Sort(users)
	return slices.Compact(users)
}

func (ch Chain) eachWriteGrant(f func(c *clause, path string)) {
	for _, source := range ch {
		for _, c := range source.clauses.all {
			switch {
			case c.total && c.who.text == everyone.text && c.applies[Write] == yes && !c.allow:
				return
			case !c.allow || c.applies[Write] == no:
			case c.total:
				f(c, "#")
			default:
				certain, possible := c.filled(Peer{})
				for _, ru := range certain.rules {
					f(c, ru.path)
				}
				for i := 0; possible != nil && i < len(possible.rules); i++ {
					f(c, possible.rules[i].path)
				}
			}
		}
	}
}
