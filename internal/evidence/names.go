package evidence

import (
	"net/netip"
	"slices"
	"strings"
)

// link is one end of the join between a named client and a connection that is known only by its address.
type link struct {
	records []*record // at the client's end
	to      *entry    // at the connection's
}

// joined is the records that know this client only by its address.
func (e *entry) joined() []*record {
	if e.link == nil {
		return nil
	}
	return e.link.records
}

// joinedTo is the client that an address belongs to, or nil.
func (e *entry) joinedTo() *entry {
	if e.link == nil {
		return nil
	}
	return e.link.to
}

// joinAddresses joins each connection that is known only by its address to the
// client that last had that address.
func (st *Store) joinAddresses() {
	nameless := map[string]*entry{}
	for _, e := range st.clients.list {
		if e.joined() != nil {
			e.view = nil
		}
		e.link = nil
		if slices.ContainsFunc(e.records, func(r *record) bool { return r.nameless }) {
			nameless[e.name] = e
		}
	}
	if len(nameless) == 0 {
		return
	}
	for address, owner := range st.owners(nameless) {
		e := nameless[address]
		e.link = &link{to: owner.entry}
		owner.entry.link = &link{records: append(owner.entry.joined(), e.records...)}
	}
	for _, e := range st.clients.list { // in an order that does not depend on the map's
		slices.SortStableFunc(e.joined(), func(a, b *record) int { return strings.Compare(a.entry.name, b.entry.name) })
	}
}

// owners finds the named record that each address belongs to. A client's former
// address can name only a connection that has closed.
func (st *Store) owners(nameless map[string]*entry) map[string]*record {
	owners, former := map[string]*record{}, map[string]*record{}
	for _, e := range st.clients.list {
		if nameless[e.name] != nil {
			continue
		}
		for _, r := range e.records {
			address := CanonicalAddress(r.address)
			if nameless[address] != nil && (owners[address] == nil || r.at > owners[address].at) {
				owners[address] = r
			}
			if r.extra == nil {
				continue
			}
			for _, old := range r.extra.formerAddresses {
				if address := CanonicalAddress(old); nameless[address] != nil {
					former[address] = r
				}
			}
		}
	}
	for address, r := range former {
		if owners[address] == nil && !slices.ContainsFunc(nameless[address].records, (*record).online) {
			owners[address] = r
		}
	}
	return owners
}

// replacedCleanly reports whether the client has begun a clean session since a connection
// that is known only by its address. The order of its addresses tells, where the clocks cannot.
func (r *record) replacedCleanly(old *record) bool {
	isOld := func(address string) bool { return CanonicalAddress(address) == old.entry.name }
	return old.nameless && r.clean && r.extra != nil && !isOld(r.address) && slices.ContainsFunc(r.extra.formerAddresses, isOld)
}

// nameOf returns the ID of a client that a source knows by its address, or else the name as it is.
func (st *Store) nameOf(name string) string {
	if e := st.clients.byName[name]; e != nil && e.joinedTo() != nil {
		return e.joinedTo().name
	}
	return name
}

// CanonicalAddress spells an address and port one way: logs leave the brackets
// off IPv6, and dual-stack listeners write IPv4 as ::ffff:10.0.0.1.
func CanonicalAddress(address string) string {
	colon := strings.LastIndexByte(address, ':')
	if colon < 0 || !strings.Contains(address[:colon], ":") {
		return address
	}
	ip, err := netip.ParseAddr(strings.Trim(address[:colon], "[]"))
	switch {
	case err != nil:
		return address
	case ip.Is4In6():
		return ip.Unmap().String() + address[colon:]
	}
	return "[" + ip.WithZone("").String() + "]" + address[colon:]
}
