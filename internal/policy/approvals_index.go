package policy

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// grantees is the approvals that have one `client`.
type grantees struct {
	byLogin table[grants] // under "" are those that name no one login
	// doubtful is for a client whose login is not known: the others, up to maxDoubtful of each filter.
	doubtful grants
}

const maxDoubtful = 100

// grants is some approvals, by their places in the policy.
type grants struct {
	places []int
	byPath *topic.Index[int] // once there are many
}

const fewGrants = 8

func (p *Policy) indexApprovals() {
	p.grantees = Patterns[grantees]{}
	counts := map[[2]string]int{}
	for i, w := range p.Wildcards {
		g, login := p.grantees.At(w.Client), exactLogin(w.Username)
		g.byLogin.at(login).add(p, i)
		if key := [2]string{w.Client, w.Filter}; login != "" && counts[key] < maxDoubtful {
			counts[key]++
			g.doubtful.add(p, i)
		}
	}
}

func (g *grants) add(p *Policy, place int) {
	g.places = append(g.places, place)
	added := []int{place}
	if len(g.places) <= fewGrants {
		return
	}
	if g.byPath == nil {
		g.byPath, added = new(topic.Index[int]), g.places
	}
	for _, i := range added {
		levels := strings.Split(topic.Path(p.Wildcards[i].Filter), "/")
		for j, level := range levels {
			if level == ownID || level == ownLogin {
				levels[j] = "+"
			}
		}
		g.byPath.Add(strings.Join(levels, "/"), i)
	}
}

// grantsTo lists the approvals that may name a client, those with its exact ID first.
func (p *Policy) grantsTo(c *model.Session) (list []*grants) {
	for _, g := range p.grantees.Match(c.Name()) {
		switch {
		case c.User != "":
			list = append(list, g.byLogin.get(c.User), g.byLogin.get(""))
		case c.Anonymous:
			list = append(list, g.byLogin.get(""))
		default:
			list = append(list, &g.doubtful, g.byLogin.get(""))
		}
	}
	return slices.DeleteFunc(list, func(g *grants) bool { return g == nil })
}

// ApprovalsOf lists the entries that name a client, valid or not, in the policy's order.
func (p *Policy) ApprovalsOf(c *model.Session) (list []*WildcardEntry) {
	var places []int
	for _, g := range p.grantsTo(c) {
		places = append(places, g.places...)
	}
	slices.Sort(places)
	id := p.Identify(c)
	for _, i := range places {
		if w := &p.Wildcards[i]; max(id.claimTo(w), loginFit(w.Username, c)) != Differs {
			list = append(list, w)
		}
	}
	return list
}

// Naming tells, for each approval, whether its `client` and `username` name one of some clients.
func (p *Policy) Naming(clients []*model.Session) []bool {
	named := make([]bool, len(p.Wildcards))
	left := map[*grants][]int{}
	for _, c := range clients {
		for _, g := range p.grantsTo(c) {
			if _, begun := left[g]; !begun {
				left[g] = slices.Clone(g.places)
			}
			left[g] = slices.DeleteFunc(left[g], func(i int) bool {
				named[i] = named[i] || loginFit(p.Wildcards[i].Username, c) == Fits
				return named[i]
			})
		}
	}
	return named
}

// FiltersOf lists the filters that approvals give a client, with %c and %u filled in.
func (p *Policy) FiltersOf(c *model.Session) (filters []string) {
	for _, w := range p.ApprovalsOf(c) {
		filter, ok := w.FilterFor(c)
		if ok && (w.Client != AnyID || loginFit(w.Username, c) == Fits) {
			filters = append(filters, filter)
		}
	}
	return filters
}

// Covering lists the approvals that cover a client's filter, as they stand at a time:
// those with its exact ID first, and otherwise in the policy's order.
func (p *Policy) Covering(c *model.Session, filter string, now time.Time) (list []*model.Approval) {
	path := topic.Path(filter)
	var places []int
	for _, g := range p.grantsTo(c) {
		if g.byPath == nil {
			places = append(places, g.places...)
		} else {
			places = g.byPath.Match(places, path)
		}
	}
	if len(places) == 0 {
		return nil
	}
	slices.Sort(places)
	id := p.Identify(c)
	exact := 0
	for _, i := range slices.Compact(places) {
		w := &p.Wildcards[i]
		fit := max(id.claimTo(w), loginFit(w.Username, c), w.covers(c, path))
		if fit == Differs {
			continue
		}
		a := w.Approval(now)
		a.Unconfirmed = fit == Unseen
		if w.Client == c.Name() {
			list = slices.Insert(list, exact, a)
			exact++
		} else {
			list = append(list, a)
		}
	}
	return list
}

// ApprovalFor returns the best approval that covers a client's filter, or nil.
func (p *Policy) ApprovalFor(c *model.Session, filter string, now time.Time) (best *model.Approval) {
	for _, a := range p.Covering(c, filter, now) {
		if best == nil || isBetter(c, a, best) {
			best = a
		}
	}
	return best
}

// isBetter prefers a valid approval, then one that is certainly the client's, then the narrower.
func isBetter(c *model.Session, a, than *model.Approval) bool {
	switch {
	case a.Fault != "" || than.Fault != "":
		return a.Fault == ""
	case a.Unconfirmed != than.Unconfirmed:
		return than.Unconfirmed
	}
	return !topic.Covers(fill(topic.Path(a.Filter), c.ID, c.User), fill(topic.Path(than.Filter), c.ID, c.User))
}
