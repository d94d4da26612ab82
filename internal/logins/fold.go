package logins

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// Group is logins that differ only in names and numbers.
type Group []*model.Login

// Fold groups like logins, in the order of their first.
func Fold(logins []model.Login) (groups []Group) {
	index := map[string]int{}
	for i := range logins {
		key := likeness(&logins[i])
		at, known := index[key]
		if !known {
			at = len(groups)
			index[key] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], &logins[i])
	}
	return groups
}

// likeness is the same for logins with like rights, if their names are of one family or their use is alike too.
func likeness(l *model.Login) string {
	if l.Self || l.Username == "" || l.Username == access.AnyUser {
		return fmt.Sprint(l.Key())
	}
	lists := [][]string{Rights(l, model.Read), Rights(l, model.Write)}
	name := shape(l.Username)
	if family, own := split(l.Username); own != "" {
		name = shape(family) + "*"
	}
	if name == l.Username {
		name, lists = "", append(lists, l.Reads, l.Writes)
	}
	key := fmt.Appendln(nil, name, l.Ports, l.When, l.ReadsSeen, l.WritesSeen, len(l.Clients) > 0, l.Cut)
	for _, list := range lists {
		shapes := make([]string, len(list))
		for i, text := range list {
			shapes[i] = shape(impersonal(l, text))
		}
		slices.Sort(shapes)
		key = append(key, strings.Join(shapes, "\x00")+"\x00\x00"...)
	}
	return string(key)
}

// Rights words each of a login's grants, with its holes.
func Rights(l *model.Login, a model.Action) (list []string) {
	for _, g := range l.Grants(a) {
		if len(g.Except) > 0 {
			g.Filter += " except " + strings.Join(g.Except, " and ")
		}
		list = append(list, g.Filter)
	}
	return list
}

// split cuts a name such as gw-press into gw- and press.
func split(name string) (family, own string) {
	at := strings.IndexAny(name, "-_.")
	if at < 0 {
		return name, ""
	}
	return name[:at+1], name[at+1:]
}

// impersonal puts %u, %c and * for the levels that are the login's name, one of its clients', or the end of its name.
func impersonal(l *model.Login, text string) string {
	_, own := split(l.Username)
	levels := strings.Split(text, "/")
	for i, level := range levels {
		if level == l.Username {
			levels[i] = access.AnyUser
		} else if _, isClient := slices.BinarySearch(l.Clients, level); isClient {
			levels[i] = access.AnyID
		} else if level == own && own != "" {
			levels[i] = "*"
		}
	}
	return strings.Join(levels, "/")
}

// Name is the login's, or a pattern or list for several.
func (g Group) Name() string {
	if len(g) == 1 {
		return model.LoginName(g[0].Username)
	}
	names := make([]string, len(g))
	for i, l := range g {
		names[i] = l.Username
	}
	first := shape(names[0])
	if first != names[0] && !slices.ContainsFunc(names, func(name string) bool { return shape(name) != first }) {
		return merge(names)
	}
	if _, own := split(names[0]); own != "" {
		for i, name := range names {
			names[i], _ = split(name)
		}
		return merge(names) + "*"
	}
	return show.List(names, 3)
}

// Clients counts those of all the logins.
func (g Group) Clients() (n int) {
	for _, l := range g {
		n += len(l.Clients)
	}
	return n
}

// List joins a list of each login. What differs from one to the next becomes %u, %c or *.
func (g Group) List(of func(*model.Login) []string) []string {
	if len(g) == 1 && len(g[0].Clients) <= 1 {
		return of(g[0])
	}
	type variants struct{ own, impersonal []string }
	byShape := map[string]*variants{}
	var order []*variants
	for _, l := range g {
		for _, text := range of(l) {
			general := impersonal(l, text)
			v := byShape[shape(general)]
			if v == nil {
				v = new(variants)
				byShape[shape(general)] = v
				order = append(order, v)
			}
			v.own, v.impersonal = append(v.own, text), append(v.impersonal, general)
		}
	}
	var list []string
	for _, v := range order {
		if own := sorted(v.own); len(own) == 1 || len(g) == 1 && len(own) <= fewVariants {
			list = append(list, own...)
		} else {
			list = append(list, merge(v.impersonal))
		}
	}
	return list
}

// fewVariants of one login's filter are clearer one by one than as a pattern.
const fewVariants = 3
