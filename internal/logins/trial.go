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

const (
	// maxLost is how many lost topics or filters a Break names.
	maxLost = 5
	// maxSteps is how many rules and topics a trial goes through, beyond fewSteps at a time. Later clients are undecided.
	maxSteps = 2_000_000
	fewSteps = 100
)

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
	changes    map[question]*change
	spare      int // steps; below zero once the trial is cut
}

// Try returns the result's review of access, with what a file of other rules would break. The result
// must have rules, and list all its topics.
func Try(r *model.Result, site *policy.Policy, file *access.Rules) *model.AccessReview {
	return try(r, site, file, maxSteps)
}

func try(r *model.Result, site *policy.Policy, file *access.Rules, steps int) *model.AccessReview {
	out := *r.Access
	out.Tried, out.Breaks, out.Doubts = file.File(), []model.Break{}, nil
	t := &trial{
		Snapshot: &r.Snapshot, site: site, other: r.Rules.Trying(file), out: &out,
		undecided: map[string]bool{}, changes: map[question]*change{}, spare: steps,
	}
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
	out.TrialCut = t.spare < 0
	t.doubtUnseen()
	return &out
}

func compareBreaks(a, b model.Break) int {
	return cmp.Or(strings.Compare(a.Client, b.Client), cmp.Compare(a.Action, b.Action), strings.Compare(a.Filter, b.Filter))
}

// question is an action on a path, for the clients that have the same rules today and the same other ones.
type question struct {
	today, then string
	action      access.Action
	path        string
}

// change is what a client may do with a path today, and under the other rules.
type change struct {
	today, then access.Grants
	// lost has filters with the topics that would go, and keepsSome is set if others would stay.
	lost      []string
	keepsSome bool
}

// change is nil, and the client undecided, if the rules cannot tell.
func (t *trial) change(c *model.Session, a access.Action, path string) *change {
	q := question{t.Rules.Class(c), t.other.Class(c), a, path}
	ch := t.changes[q]
	if ch != nil || !t.affords(c) {
		return ch
	}
	today, known := t.Rules.Grants(c, a, path)
	then, knownThen := t.other.Grants(c, a, path)
	size := today.Size() + then.Size()
	t.spend(size)
	if !known || !knownThen {
		t.undecided[c.Name()] = true
		return nil
	}
	ch = &change{today: today, then: then, lost: today.Beyond(then)}
	ch.keepsSome = ch.lost != nil && today.Meets(then)
	if size > fewSteps { // a small one is worked out again as quickly
		t.changes[q] = ch
	}
	return ch
}

func (t *trial) spend(steps int) { t.spare -= max(0, steps-fewSteps) }

// affords leaves the client undecided if the trial has taken all its steps.
func (t *trial) affords(c *model.Session) bool {
	if t.spare < 0 {
		t.undecided[c.Name()] = true
	}
	return t.spare >= 0
}

// live lists the measured topics of a path.
func (t *trial) live(path string) (names []string) {
	t.topics.Any(path, func(id int32) bool {
		names = append(names, t.names[id])
		return false
	})
	t.spend(len(names))
	return names
}

// divide sorts out the topics that the client has today.
func (t *trial) divide(ch *change, names []string) (lost, kept []string) {
	t.spend(ch.today.Size() + ch.then.Size())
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
	ch := t.change(c, access.Read, path)
	if ch == nil || len(ch.today) == 0 {
		return
	}
	b := model.Break{Action: model.Read, Filter: sub.Filter, Extent: access.All, Given: t.gives(c, sub)}
	if answer, known := t.other.Subscribe(c, sub.Filter); known && answer.Extent == access.None && !sub.Inferred {
		b.Line = answer.Line
		t.add(c, b)
		return
	}
	switch {
	case ch.lost == nil:
	case !sub.Inferred:
		t.addLoss(c, b, ch.lost, ch.keepsSome, t.other.Read)
	case t.affords(c):
		lost, kept := t.divide(ch, t.live(path))
		t.addLoss(c, b, lost, kept != nil, t.other.Read)
	}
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
