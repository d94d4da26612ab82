package policy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// AnyID is the pattern that every client matches.
const AnyID = "*"

// ClientEntry names the clients that belong on the broker.
type ClientEntry struct {
	ID    string `yaml:"id"` // * matches any run of characters
	Role  Role   `yaml:"role"`
	Owner string `yaml:"owner"`
	// Required is empty if the role decides.
	Required Answer `yaml:"required"`
	// Username is a pattern too, or %c for a login that equals the ID. It and Address are optional.
	Username string  `yaml:"username"`
	Address  Network `yaml:"address"`
}

// IsPattern reports whether the entry can match more than one ID.
func (e *ClientEntry) IsPattern() bool { return strings.Contains(e.ID, "*") }

// IsPinned reports whether the entry asks for more than an ID.
func (e *ClientEntry) IsPinned() bool { return e.Username != "" || !e.Address.IsZero() }

// Fit is how a client's login and address compare with an entry's. The best comes first.
type Fit uint8

// The kinds of fit.
const (
	Fits Fit = iota
	// Unseen means that nothing differs, but the evidence lacks the login or the address.
	Unseen
	Differs
)

// Fit compares all but the ID.
func (e *ClientEntry) Fit(c *model.Session) Fit { return max(e.LoginFit(c), e.AddressFit(c)) }

// LoginFit compares the login alone.
func (e *ClientEntry) LoginFit(c *model.Session) Fit { return loginFit(e.Username, c) }

func loginFit(username string, c *model.Session) Fit {
	switch {
	case username == "":
		return Fits
	case c.Anonymous && c.User == "":
		return Differs
	case c.User == "", username == ownID && c.ID == "":
		return Unseen
	case username == ownID && c.User == c.ID, username != ownID && MatchID(username, c.User):
		return Fits
	}
	return Differs
}

// AddressFit compares the address alone.
func (e *ClientEntry) AddressFit(c *model.Session) Fit {
	if e.Address.IsZero() {
		return Fits
	}
	switch ip := IP(c.Address); {
	case e.Address.prefix.Contains(ip):
		return Fits
	case ip.IsValid(), strings.HasPrefix(c.Address, "/"): // a Unix socket
		return Differs
	}
	return Unseen
}

// namesakes is the entries that have one `id`, by their places in the policy.
type namesakes struct {
	places []int
	// These spare trying each one of many.
	byPins    map[pins][]int
	bits      []int
	usernames map[string]bool
}

// pins is an exact login and a network, or that either is to be passed over.
type pins struct {
	login                  string
	network                netip.Prefix
	anyLogin, anyAddresses bool
}

const fewNamesakes = 8

func (p *Policy) indexClients() {
	p.clients = Patterns[namesakes]{}
	for i := range p.Clients {
		n := p.clients.At(p.Clients[i].ID)
		n.places = append(n.places, i)
		switch {
		case n.byPins != nil:
			n.pin(p, i)
		case len(n.places) > fewNamesakes:
			n.byPins, n.usernames = map[pins][]int{}, map[string]bool{}
			for _, place := range n.places {
				n.pin(p, place)
			}
		}
	}
}

func (n *namesakes) pin(p *Policy, place int) {
	e := &p.Clients[place]
	login, network := exactLogin(e.Username), e.Address.prefix
	keys := []pins{{login: login, network: network}, {anyLogin: true, network: network}}
	if !n.usernames[e.Username] { // where no network fits, the first entry of a username stands for them all
		n.usernames[e.Username] = true
		keys = append(keys, pins{login: login, anyAddresses: true})
	}
	for _, key := range keys {
		n.byPins[key] = append(n.byPins[key], place)
	}
	if network.IsValid() && !slices.Contains(n.bits, network.Bits()) {
		n.bits = append(n.bits, network.Bits())
	}
}

// exactLogin is empty for a `username` that more than one login fits.
func exactLogin(username string) string {
	if username == ownID || strings.Contains(username, "*") {
		return ""
	}
	return username
}

// candidates gives lists that hold, between them, the entry that fits a client best. It is for many namesakes.
func (n *namesakes) candidates(c *model.Session) [][]int {
	lists := [][]int{n.places[:1], n.byPins[pins{login: c.User, anyAddresses: true}], n.byPins[pins{anyAddresses: true}]}
	networks := []netip.Prefix{{}}
	for _, bits := range n.bits {
		network, _ := IP(c.Address).Prefix(bits)
		networks = append(networks, network)
	}
	for _, network := range networks {
		lists = append(lists, n.byPins[pins{login: c.User, network: network}], n.byPins[pins{network: network}])
		if list := n.byPins[pins{anyLogin: true, network: network}]; len(list) > 0 {
			lists = append(lists, list[:1])
		}
	}
	return lists
}

// match is an entry, by its place, against a client.
type match struct {
	place      int
	fit, login Fit
}

func (m match) compare(o match) int {
	if m.fit == Differs && o.fit == Differs {
		return cmp.Or(cmp.Compare(m.login, o.login), cmp.Compare(m.place, o.place))
	}
	return cmp.Or(cmp.Compare(m.fit, o.fit), cmp.Compare(m.place, o.place))
}

// best is the first of the entries that fit best. Of those that differ, it prefers one with the client's login.
func (n *namesakes) best(p *Policy, c *model.Session) match {
	best := match{fit: Differs + 1}
	lists := [][]int{n.places}
	if n.byPins != nil {
		lists = n.candidates(c)
	}
	for _, list := range lists {
		for _, place := range list {
			e := &p.Clients[place]
			m := match{place, e.Fit(c), e.LoginFit(c)}
			if m.compare(best) < 0 {
				best = m
			}
			if m.fit == Fits {
				break
			}
		}
	}
	return best
}
