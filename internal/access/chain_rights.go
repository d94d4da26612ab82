package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Case is the clients of one user name that the same rules are for.
type Case struct {
	// User is empty for no login, and AnyUser for one that no rule names.
	User string
	// When has, one to a line, the conditions that they meet and that the name alone does not settle.
	When string
	// id is the client ID, if one of those names it.
	id string
}

// Rights is the most that the rules that can be read give to a Case.
type Rights struct {
	// Read has no holes, as a filter that is wider than a deny gets past it. Refused is what the denies do stop.
	Read, Refused []string
	Write         Grants
	Cut           bool
}

func (c Case) peer() Peer { return Peer{Who: Who{User: c.User}, Anonymous: c.User == ""} }

// Cases lists the user names that the rules have, and each other condition by itself.
func (ch Chain) Cases() []Case {
	cases := map[Case]bool{{}: true, {User: AnyUser}: true}
	for _, source := range ch {
		for _, c := range source.clauses.all {
			for _, user := range c.who.users {
				cases[Case{User: user}] = true
			}
			if own := (Case{User: cmp.Or(c.who.user, AnyUser), When: c.who.text, id: c.who.id}); c.who.holds(own.peer()) == maybe {
				cases[own] = true
			}
		}
	}
	return slices.Collect(maps.Keys(cases))
}

// CaseOf reports false if it is not known which rules are for the client. An AnyID meets no condition on IDs or addresses.
func (ch Chain) CaseOf(p Peer) (Case, bool) {
	own := Case{User: p.User}
	if p.User == "" && !p.Anonymous {
		own.User = AnyUser
	}
	if p.ClientID == AnyID && !p.Address.IsValid() {
		return own, true
	}
	list, known := ch.matches(p)
	var met []string
	for _, m := range list {
		known = known && m.holds == yes
		if m.who.holds(own.peer()) == maybe {
			met = append(met, m.who.text)
			own.id = max(own.id, m.who.id)
		}
	}
	slices.Sort(met)
	own.When = strings.Join(slices.Compact(met), "\n")
	return own, known
}

// RightsOf goes through at most budget rules, and then sets Cut.
func (ch Chain) RightsOf(own Case, budget int) (rights Rights, spent int) {
	p, met := own.peer(), strings.Split(own.When, "\n")
	var list []match
	for _, source := range ch {
		for _, c := range source.clauses.near(Who{User: own.User, ClientID: own.id}) {
			if holds := c.who.holds(p); !c.unread && (holds == yes || holds == maybe && slices.Contains(met, c.who.text)) {
				list = append(list, match{c, yes})
			}
		}
	}
	p.ClientID = cmp.Or(own.id, AnyID)
	listing := Listing{Checks: []*Client{bound(list, p, Write, true)}, Budget: budget}
	rights = Rights{Write: listing.Allowed(Write, "#")}
	rights.Read = widest(bound(list, p, Subscribe, true).subscribable(listing.spend))
	rights.Refused = bound(list, p, Subscribe, false).refused(listing.spend)
	rights.Cut = listing.Cut
	return rights, budget - listing.Budget
}

// filters lists the paths of a client's rules that allow, or deny, with "eq " before a literal one.
func (c *Client) filters(allow bool, afford func(int) bool) (paths []string) {
	for _, ro := range c.roles {
		if !afford(len(ro.rules) + len(ro.literal)) {
			break
		}
		for _, ru := range ro.rules {
			if ru.allow == allow {
				paths = append(paths, ru.path)
			}
		}
		for _, ru := range ro.literal {
			if ru.allow == allow {
				paths = append(paths, "eq "+ru.path)
			}
		}
	}
	return paths
}

// subscribable lists what each allow opens, unless denies leave it none of its widest filters.
func (c *Client) subscribable(afford func(int) bool) (open []string) {
	paths := c.filters(true, afford)
	if c.last.allow {
		paths = append(paths, "#", "$SYS/#")
	}
	for _, path := range paths {
		path, exact := strings.CutPrefix(path, "eq ")
		if head, plus := strings.CutSuffix(strings.TrimSuffix("/"+path, "/#"), "/+"); plus && !exact && c.decideAsTopic((head + "/#")[1:]).allow {
			path = (head + "/#")[1:]
		}
		granted := c.decideAsTopic(path).allow
		if !granted && !exact && topic.HasWildcard(path) { // a deny of {eq, "#"} leaves +/+/#
			var o outcomes
			c.sample(&o, Subscribe, path)
			granted = o.allowed != nil
		}
		if granted {
			open = append(open, path)
		}
	}
	return open
}

func (c *Client) refused(afford func(int) bool) (paths []string) {
	for _, path := range c.filters(false, afford) {
		if path = strings.TrimPrefix(path, "eq "); !c.decideAsTopic(path).allow {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
