package logins

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

// maxLost is how many lost topics or filters a Break names.
const maxLost = 5

// trial compares today's rules with others.
type trial struct {
	*model.Snapshot
	site  *policy.Policy
	other model.AccessRules
	out   *model.AccessReview
	// topics is the measured ones, and publishers finds the clients whose branches match one.
	names      []string
	topics     *topic.Tree
	publishers topic.Index[*model.Client]
	undecided  map[string]bool
}

// Try returns the result's review of access, with what a file of other rules would break. The result
// must have rules, and list all its topics.
func Try(r *model.Result, site *policy.Policy, file *access.Rules) *model.AccessReview {
	out := *r.Access
	out.Tried, out.Breaks, out.Doubts = file.File(), []model.Break{}, nil
	t := &trial{Snapshot: &r.Snapshot, site: site, other: r.Rules.Trying(file), out: &out, undecided: map[string]bool{}}
	for _, name := range out.Unplaced {
		t.undecided[name] = true
	}
	for _, measured := range r.Topics {
		t.names = append(t.names, measured.Name)
	}
	t.topics = topic.NewTree(t.names)
	for i := range t.Clients {
		for _, p := range t.Clients[i].Publishes {
			t.publishers.Add(p.Branch, &t.Clients[i])
		}
	}
	for i := range t.Subscriptions {
		t.read(&t.Subscriptions[i])
	}
	for i := range t.Clients {
		for _, p := range t.Clients[i].Publishes {
			t.write(&t.Clients[i], p)
		}
	}
	slices.SortFunc(out.Breaks, compareBreaks)
	out.Breaks = slices.CompactFunc(out.Breaks, func(a, b model.Break) bool { return compareBreaks(a, b) == 0 }) // a branch at two QoS
	t.doubtUnseen()
	return &out
}

func compareBreaks(a, b model.Break) int {
	return cmp.Or(strings.Compare(a.Client, b.Client), cmp.Compare(a.Action, b.Action), strings.Compare(a.Filter, b.Filter))
}

// change is what a client may do with a path today, and under the other rules.
type change struct{ today, then access.Grants }

func (t *trial) change(c *model.Client, a access.Action, path string) (ch change, known bool) {
	var knownThen bool
	ch.today, known = t.Rules.Grants(c.Session, a, path)
	ch.then, knownThen = t.other.Grants(c.Session, a, path)
	if !known || !knownThen {
		t.undecided[c.Name()] = true
	}
	return ch, known && knownThen
}

// live divides the measured topics of a path that the client has today.
func (t *trial) live(path string, ch change) (lost, kept []string) {
	today, then := ch.today.Set(), ch.then.Set()
	t.topics.Any(path, func(id int32) bool {
		switch name := t.names[id]; {
		case !today.Allows(name):
		case then.Allows(name):
			kept = append(kept, name)
		default:
			lost = append(lost, name)
		}
		return false
	})
	slices.Sort(lost)
	return lost, kept
}

// read goes by the rules for a filter that is known, and by the traffic for one that is inferred, as the real one may be narrower.
func (t *trial) read(sub *model.Subscription) {
	c, path := t.Client(sub.Client), topic.Path(sub.Filter)
	ch, known := t.change(c, access.Read, path)
	if !known || len(ch.today) == 0 {
		return
	}
	b := model.Break{Action: model.Read, Filter: sub.Filter, Extent: access.All, Given: t.gives(c, sub)}
	if answer, known := t.other.Subscribe(c.Session, sub.Filter); known && answer.Extent == access.None && !sub.Inferred {
		b.Line = answer.Line
		t.add(c, b)
		return
	}
	lost := ch.today.Beyond(ch.then)
	keepsSome := slices.ContainsFunc(ch.today, func(g access.Grant) bool { return keeps(g, ch.then) })
	if lost != nil && sub.Inferred {
		var kept []string
		lost, kept = t.live(path, ch)
		keepsSome = kept != nil
	}
	t.addLoss(c, b, lost, keepsSome, t.other.Read)
}

// keeps reports whether the other grants have some topic of one.
func keeps(g access.Grant, others access.Grants) bool {
	return slices.ContainsFunc(others, func(other access.Grant) bool {
		both, overlap := topic.Intersect(g.Filter, other.Filter)
		shared := access.Grants{{Filter: both, Except: slices.Concat(g.Except, other.Except)}}
		return overlap && shared.Beyond(nil) != nil
	})
}

// write goes by the traffic, as a branch is wider than the topics that were published in it.
func (t *trial) write(c *model.Client, p model.Published) {
	ch, known := t.change(c, access.Write, p.Branch)
	narrowed := ch.today.Beyond(ch.then)
	if !known || narrowed == nil {
		return
	}
	b := model.Break{Action: model.Write, Filter: p.Branch, Extent: access.All, Given: t.gives(c, nil)}
	if len(ch.then) == 0 {
		t.addLoss(c, b, narrowed, false, t.other.Write)
		return
	}
	lost, kept := t.live(p.Branch, ch)
	own := slices.DeleteFunc(slices.Clone(lost), func(name string) bool { return !p.Inferred && t.mayBeAnothers(c, name) })
	measured := t.Coverage.Traffic.Complete && topic.Covered(t.Measured(), p.Branch) && (lost != nil || kept != nil)
	if len(own) == 0 && (lost != nil || !measured) {
		t.out.Doubts = append(t.out.Doubts, model.Doubt{Username: new(t.userOf(c)), Clients: []string{c.Name()}, Action: model.Write, Filters: narrowed})
	}
	t.addLoss(c, b, own, kept != nil || !measured, t.other.Write)
}

// mayBeAnothers reports whether a topic in a client's branch may have come from another client.
func (t *trial) mayBeAnothers(c *model.Client, name string) bool {
	if c.Wire != nil && len(c.Wire.Sent) > 0 && len(c.Wire.Sent) < model.MaxSent {
		return !slices.ContainsFunc(c.Wire.Sent, func(s model.Sent) bool { return s.Topic == name })
	}
	return slices.ContainsFunc(t.publishers.Match(nil, name), func(other *model.Client) bool {
		answer, known := t.Rules.Write(other.Session, name)
		return other != c && (!known || answer.Extent != access.None)
	})
}

func (t *trial) addLoss(c *model.Client, b model.Break, lost []string, keepsSome bool, ask func(*model.Session, string) (access.Answer, bool)) {
	if len(lost) == 0 {
		return
	}
	if keepsSome {
		b.Extent, b.Lost = access.Part, slices.Clone(lost[:min(len(lost), maxLost)])
	}
	answer, _ := ask(c.Session, lost[0])
	b.Line = answer.Line
	t.add(c, b)
}

func (t *trial) add(c *model.Client, b model.Break) {
	b.Client, b.Username = c.Name(), t.userOf(c)
	t.out.Breaks = append(t.out.Breaks, b)
}

// userOf is the name that the rules know a client by, which may come from its certificate.
func (t *trial) userOf(c *model.Client) string {
	if logins, _ := t.Rules.LoginsOf(c.Session); len(logins) > 0 && logins[0].Username != access.AnyUser {
		return logins[0].Username
	}
	return c.User
}

// gives reports whether the policy gives a client a filter or, for nil, its publishes. One that says nothing gives everything.
func (t *trial) gives(c *model.Client, sub *model.Subscription) bool {
	hasList := len(t.site.Clients) > 0
	switch {
	case c.Self || !hasList && len(t.site.Wildcards) == 0 || sub != nil && sub.Approved():
		return true
	case hasList && t.site.Entry(c.Name()) == nil:
		return false
	}
	return sub == nil || !t.site.Broad(sub)
}
