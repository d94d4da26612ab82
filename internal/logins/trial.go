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
	publishers topic.Index[*model.Session]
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
	for i := range t.Subscriptions {
		t.read(&t.Subscriptions[i])
	}
	t.writes()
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

func (t *trial) change(c *model.Session, a access.Action, path string) (ch change, known bool) {
	var knownThen bool
	ch.today, known = t.Rules.Grants(c, a, path)
	ch.then, knownThen = t.other.Grants(c, a, path)
	if !known || !knownThen {
		t.undecided[c.Name()] = true
	}
	return ch, known && knownThen
}

// live lists the measured topics of a path.
func (t *trial) live(path string) (names []string) {
	t.topics.Any(path, func(id int32) bool {
		names = append(names, t.names[id])
		return false
	})
	return names
}

// divide sorts out the topics that the client has today.
func (ch change) divide(names []string) (lost, kept []string) {
	today, then := ch.today.Set(), ch.then.Set()
	for _, name := range names {
		switch {
		case !today.Allows(name):
		case then.Allows(name):
			kept = append(kept, name)
		default:
			lost = append(lost, name)
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost), kept
}

// read goes by the rules for a filter that is known, and by the traffic for one that is inferred, as the real one may be narrower.
func (t *trial) read(sub *model.Subscription) {
	c, path := t.Client(sub.Client).Session, topic.Path(sub.Filter)
	ch, known := t.change(c, access.Read, path)
	if !known || len(ch.today) == 0 {
		return
	}
	b := model.Break{Action: model.Read, Filter: sub.Filter, Extent: access.All, Given: t.gives(c, sub)}
	if answer, known := t.other.Subscribe(c, sub.Filter); known && answer.Extent == access.None && !sub.Inferred {
		b.Line = answer.Line
		t.add(c, b)
		return
	}
	lost := ch.today.Beyond(ch.then)
	keepsSome := slices.ContainsFunc(ch.today, func(g access.Grant) bool { return keeps(g, ch.then) })
	if lost != nil && sub.Inferred {
		var kept []string
		lost, kept = ch.divide(t.live(path))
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

func (t *trial) addLoss(c *model.Session, b model.Break, lost []string, keepsSome bool, ask func(*model.Session, string) (access.Answer, bool)) {
	if len(lost) == 0 {
		return
	}
	if keepsSome {
		b.Extent, b.Lost = access.Part, slices.Clone(lost[:min(len(lost), maxLost)])
	}
	answer, _ := ask(c, lost[0])
	b.Line = answer.Line
	t.add(c, b)
}

func (t *trial) add(c *model.Session, b model.Break) {
	b.Client, b.Username = c.Name(), t.userOf(c)
	t.out.Breaks = append(t.out.Breaks, b)
}

// userOf is the name that the rules know a client by, which may come from its certificate.
func (t *trial) userOf(c *model.Session) string {
	if logins, _ := t.Rules.LoginsOf(c); len(logins) > 0 && logins[0].Username != access.AnyUser {
		return logins[0].Username
	}
	return c.User
}

// gives reports whether the policy gives a client a filter or, for nil, its publishes. One that says nothing gives everything.
func (t *trial) gives(c *model.Session, sub *model.Subscription) bool {
	hasList := len(t.site.Clients) > 0
	switch {
	case c.Self || !hasList && len(t.site.Wildcards) == 0 || sub != nil && sub.Approved():
		return true
	case hasList && t.site.EntryOf(c) == nil:
		return false
	}
	return sub == nil || !t.site.Broad(sub)
}
