package logins

import (
	"slices"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// writes tries each branch and will, also of the clients that have left.
func (t *trial) writes() {
	for c := range t.Sessions() {
		for _, use := range c.Writes() {
			t.publishers.Add(use.Filter, c)
		}
	}
	for c := range t.Sessions() {
		for _, p := range c.Publishes {
			t.write(c, p)
		}
		if c.Will != nil && *c.Will != "" {
			t.write(c, model.Published{Branch: *c.Will})
		}
	}
}

// write goes by topics, as a branch is wider than those that were published in it.
func (t *trial) write(c *model.Session, p model.Published) {
	ch := t.change(c, access.Write, p.Branch)
	if ch == nil || ch.lost == nil {
		return
	}
	b := model.Break{Action: model.Write, Filter: p.Branch, Extent: access.All, Given: t.gives(c, nil)}
	if len(ch.then) == 0 {
		t.addLoss(c, b, ch.lost, false, t.other.Write)
		return
	}
	if !t.affords(c) {
		return
	}
	var own []string
	for _, use := range c.Writes() {
		if part, overlap := topic.Intersect(use.Filter, p.Branch); overlap {
			own = append(own, part)
		}
	}
	if !slices.ContainsFunc(own, topic.HasWildcard) {
		lost, kept := t.divide(ch, own)
		t.addLoss(c, b, lost, kept != nil, t.other.Write)
		return
	}
	lost, kept := t.divide(ch, slices.DeleteFunc(t.live(p.Branch), func(name string) bool { return !topic.MatchAny(own, name) }))
	certain := slices.DeleteFunc(slices.Clone(lost), func(name string) bool { return !p.Inferred && t.mayBeAnothers(c, name) })
	measured := t.Coverage.Traffic.Complete && topic.Covered(t.Measured(), p.Branch) && (lost != nil || kept != nil)
	if len(certain) == 0 && (lost != nil || !measured) {
		t.out.Doubts = append(t.out.Doubts, model.Doubt{Username: new(t.userOf(c)), Clients: []string{c.Name()}, Action: model.Write, Filters: ch.lost})
	}
	t.addLoss(c, b, certain, kept != nil || !measured, t.other.Write)
}

// mayBeAnothers reports whether a topic in a client's branch may have come from another client.
func (t *trial) mayBeAnothers(c *model.Session, name string) bool {
	if !t.affords(c) {
		return true
	}
	others := t.publishers.Match(nil, name)
	t.spend(len(others))
	return slices.ContainsFunc(others, func(other *model.Session) bool {
		answer, known := t.Rules.Write(other, name)
		return other != c && (!known || answer.Extent != access.None)
	})
}
