package access

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// Peer is a client as EMQX's rules see it. An empty ClientID or Address is not known.
type Peer struct {
	Who
	// Anonymous is set if it is known to have no user name. Otherwise an empty User is not known.
	Anonymous bool
	Address   netip.Addr
}

// truth has three values, so that min is "and" and max is "or".
type truth uint8

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// condition says which clients a rule is for.
type condition struct {
	holds func(Peer) truth
	// text is as acl.conf has it.
	text string
	// user and id, if set, are a name without which it never holds. users is all that it mentions.
	user, id string
	users    []string
}

var (
	everyone = condition{text: "all", holds: func(Peer) truth { return yes }}
	errWho   = errors.New("the second part must say who: all, username, clientid, ipaddr, ipaddrs, client_attr, 'and' or 'or'")
)

func userIs(name string) condition {
	c := ofUser(func(user string) truth { return truthOf(user == name) })
	c.text, c.user, c.users = "{username, "+QuoteErlang(name)+"}", name, []string{name}
	return c
}

func idIs(name string) condition {
	c := ofID(func(id string) truth { return truthOf(id == name) })
	c.text, c.id = "{clientid, "+QuoteErlang(name)+"}", name
	return c
}

func ofUser(test func(string) truth) condition {
	return condition{holds: func(p Peer) truth {
		switch {
		case p.User != "":
			return test(p.User)
		case p.Anonymous:
			return no
		}
		return maybe
	}}
}

func ofID(test func(string) truth) condition {
	return condition{holds: func(p Peer) truth {
		if p.ClientID == "" {
			return maybe
		}
		return test(p.ClientID)
	}}
}

func parseCondition(t term) (c condition, err error) {
	switch tag := t.tag(2); {
	case t.is("all"):
		return everyone, nil
	case t.tag(3) == "client_attr": // no evidence shows a client's attributes
		c.holds = func(Peer) truth { return maybe }
	case tag == "user" || tag == "username":
		c, err = parseName(t.items[1], userIs, ofUser)
	case tag == "client" || tag == "clientid":
		c, err = parseName(t.items[1], idIs, ofID)
	case tag == "ipaddr":
		c, err = parseNetworks(t.items[1:])
	case tag == "ipaddrs" && t.items[1].kind == listTerm:
		c, err = parseNetworks(t.items[1].items)
	case (tag == "and" || tag == "or") && t.items[1].kind == listTerm:
		c, err = parseJoined(t.items[1].items, tag == "and")
	default:
		return c, errWho
	}
	c.text = t.String()
	return c, err
}

func parseName(t term, is func(string) condition, of func(func(string) truth) condition) (condition, error) {
	switch {
	case t.isText():
		return is(t.text), nil
	case t.tag(2) == "re" && t.items[1].isText():
		return of(matcher(t.items[1].text)), nil
	}
	return condition{}, errors.New(`a name must be in double quotes, or like {re, "^gw-"}`)
}

// matcher leaves open what Erlang's PCRE may read otherwise: syntax that Go lacks, and all but plain ASCII.
func matcher(pattern string) func(string) truth {
	odd := func(r rune) bool { return r < ' ' || r > '~' }
	re, err := regexp.Compile(pattern)
	return func(name string) truth {
		if name == AnyUser || err != nil || strings.ContainsFunc(pattern+name, odd) {
			return maybe
		}
		return truthOf(re.MatchString(name))
	}
}

func parseNetworks(terms []term) (condition, error) {
	var networks []netip.Prefix
	for _, t := range terms {
		network, err := netip.ParsePrefix(t.text)
		if address, notOne := netip.ParseAddr(t.text); notOne == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil || t.kind != stringTerm {
			return condition{}, errors.New(`an address must be like "10.0.0.1" or "10.0.0.0/24"`)
		}
		networks = append(networks, network)
	}
	return condition{holds: func(p Peer) truth {
		if !p.Address.IsValid() {
			return maybe
		}
		return truthOf(slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(p.Address) }))
	}}, nil
}

func parseJoined(terms []term, needsAll bool) (joined condition, err error) {
	parts := make([]condition, len(terms))
	for i, t := range terms {
		if parts[i], err = parseCondition(t); err != nil {
			return joined, err
		}
		joined.users = append(joined.users, parts[i].users...)
		if needsAll {
			joined.user, joined.id = max(joined.user, parts[i].user), max(joined.id, parts[i].id)
		}
	}
	joined.holds = func(p Peer) truth {
		all, some := yes, no
		for _, part := range parts {
			holds := part.holds(p)
			all, some = min(all, holds), max(some, holds)
		}
		if needsAll {
			return all
		}
		return some
	}
	return joined, nil
}
