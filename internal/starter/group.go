// Package starter drafts a policy from what an audit found. Nothing in it counts until someone
// confirms it: being there today must not make the forgotten laptop known.
package starter

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mqttaudit/internal/alike"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/product"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// fleet is how many like clients with the same broad filter are a product's habit, and not strays.
const fleet = 5

// Draft is the clients in groups, and what is left out.
type Draft struct {
	result *model.Result
	groups []*group
	// nameless is the connections with no known ID. The others are names that no entry would match exactly.
	nameless, oddClients, oddWildcards []string
}

// group is the clients that one question is about.
type group struct {
	members []*member
	role    policy.Role
	product string
	// warning says why it should not be taken to belong, if there is a reason.
	warning   string
	isAuditor bool

	entries   []policy.ClientEntry
	wildcards []*wildcard
	confirmed bool
}

type member struct {
	*model.Client
	group *group
	holds []*model.Subscription // those that need an owner
	broad []string
}

type wildcard struct {
	policy.WildcardEntry
	broad, inferred, confirmed bool
}

// New sorts an audit's clients into groups: the largest first, and the doubtful ones last.
func New(r *model.Result) *Draft {
	d := &Draft{result: r}
	members := d.members()
	d.groups = groupsOf(members)
	writeEntries(d.groups, members)
	doubt := func(g *group) int { return min(len(g.warning), 1) }
	slices.SortStableFunc(d.groups, func(a, b *group) int { return cmp.Or(doubt(a)-doubt(b), len(b.members)-len(a.members)) })
	if login := r.Broker.Login; isExact(login) {
		own := policy.ClientEntry{ID: policy.AuditorID, Username: login, Role: policy.Other}
		d.groups = append(d.groups, &group{isAuditor: true, entries: []policy.ClientEntry{own}})
	}
	return d
}

func (d *Draft) members() (list []*member) {
	r, site := d.result, policy.New()
	byName := map[string]*member{}
	for i := range r.Clients {
		switch c := &r.Clients[i]; {
		case c.Self, c.Gone:
		case strings.HasPrefix(c.ID, model.IDPrefix) && c.User != "" && c.User == r.Broker.Login:
		case c.ID == "":
			d.nameless = append(d.nameless, c.Address)
		case !isExact(c.ID):
			d.oddClients = append(d.oddClients, c.ID)
		default:
			byName[c.ID] = &member{Client: c}
			list = append(list, byName[c.ID])
		}
	}
	for i := range r.Subscriptions {
		sub := &r.Subscriptions[i]
		m := byName[sub.Client]
		switch {
		case m == nil, !topic.HasWildcard(sub.Filter), topic.IsSystem(topic.Path(sub.Filter)):
		case sub.Stock && !product.Named(m.Product).NeedsOwner:
		case topic.Validate(sub.Filter) != nil:
			d.oddWildcards = append(d.oddWildcards, sub.Client+" "+sub.Filter)
		default:
			m.holds = append(m.holds, sub)
			if site.Broad(sub) {
				m.broad = append(m.broad, sub.Filter)
			}
		}
	}
	return list
}

// isExact reports whether this text, in an entry, would match that name and no other.
func isExact(name string) bool {
	return name != "" && name != ownID && utf8.ValidString(name) && !strings.Contains(name, "*")
}

func (m *member) warning() string {
	switch p := product.Named(m.Product); {
	case p != nil && p.Explorer:
		return "looks like " + p.Name + ", a tool for looking around"
	case m.broad != nil:
		return "holds the broad filter " + show.List(m.broad, 3)
	case policy.Role(m.Role) == policy.Engineering:
		return "is named like an engineer's tool"
	}
	return ""
}

// family is the word that an ID starts with, or else its login.
func (m *member) family() string {
	kind := alike.Kind(m.ID)
	if m.isUnnamed() {
		return "\x00" + alike.Kind(m.User)
	}
	if end := strings.IndexFunc(kind, func(r rune) bool { return !unicode.IsLetter(r) }); end > 0 {
		return kind[:end]
	}
	return kind
}

func groupsOf(members []*member) (groups []*group) {
	type key struct{ family, role, product, warning string }
	keyOf := func(m *member) key { return key{m.family(), m.Role, m.Product, m.warning()} }
	sizes := map[key]int{}
	for _, m := range members {
		sizes[keyOf(m)]++
	}
	byKey := map[key]*group{}
	for _, m := range members {
		k := keyOf(m)
		if byKey[k] == nil || k.warning != "" && sizes[k] < fleet {
			byKey[k] = &group{role: cmp.Or(policy.Role(m.Role), policy.Other), product: m.Product, warning: k.warning}
			groups = append(groups, byKey[k])
		}
		m.group = byKey[k]
		m.group.members = append(m.group.members, m)
	}
	return groups
}
