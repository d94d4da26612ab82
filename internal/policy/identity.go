package policy

import (
	"cmp"
	"slices"

	"mqttaudit/internal/model"
)

// Identity is what the list of clients makes of one.
type Identity struct {
	// Entry is the client's entry or, if it Differs, the one whose name it has taken. It is nil for a client that is not listed.
	Entry *ClientEntry
	Fit   Fit
	// others is the other entries that have its ID, and that it does not fit for certain.
	others []Identity
}

// Identify finds a client's entry. Those with its exact ID decide alone. Otherwise it is the first pattern
// that it fits; after one that it differs from, only an entry that has a login or an address can take it.
func (p *Policy) Identify(c *model.Session) Identity {
	var matches []match
	for _, n := range p.clients.Match(c.Name()) {
		m := n.best(p, c)
		if e := &p.Clients[m.place]; !e.IsPattern() {
			return Identity{Entry: e, Fit: m.fit}
		}
		matches = append(matches, m)
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.place, b.place) })
	var taken, refused, perhaps Identity
	var others []Identity
	for _, m := range matches {
		id := Identity{Entry: &p.Clients[m.place], Fit: m.fit}
		if id.Entry.ID == AnyID && m.fit != Fits && (id.Entry.Username == "" || m.login != Fits) { // nothing links the two
			if m.fit == Unseen {
				perhaps = id
			}
			continue
		}
		if m.fit != Fits {
			others = append(others, id)
		}
		switch {
		case m.fit == Differs && refused.Entry == nil:
			refused = id
		case m.fit != Differs && taken.Entry == nil && (refused.Entry == nil || id.Entry.IsPinned()):
			taken = id
		}
	}
	for _, id := range []Identity{taken, refused, perhaps} {
		if id.Entry != nil {
			id.others = others
			return id
		}
	}
	return Identity{}
}

// EntryOf returns the entry that gives a client its role and owner, or nil. A client whose
// login or address is not known keeps the entry that has its ID.
func (p *Policy) EntryOf(c *model.Session) *ClientEntry {
	id := p.Identify(c)
	if id.Fit == Differs || id.Fit == Unseen && id.Entry.ID == AnyID && (id.Entry.Username == "" || c.User == "") {
		return nil
	}
	return id.Entry
}

// Entry is EntryOf for a client of which only the ID is known.
func (p *Policy) Entry(id string) *ClientEntry { return p.EntryOf(&model.Session{ID: id}) }

// EntriesFor gives, for each `id` that a client matches, the entry that fits it best, whichever one takes it.
func (p *Policy) EntriesFor(c *model.Session) (found []Identity) {
	for _, n := range p.clients.Match(c.Name()) {
		m := n.best(p, c)
		found = append(found, Identity{Entry: &p.Clients[m.place], Fit: m.fit})
	}
	return found
}

// claimTo is how far the client is one of those that an approval is meant for.
func (id Identity) claimTo(w *WildcardEntry) Fit {
	if w.Client == AnyID && w.Username == "" {
		return Fits
	}
	fit := id.Fit
	if fit == Unseen && id.Entry.ID == AnyID && w.Client != AnyID {
		fit = Fits
	}
	for _, other := range id.others {
		pattern := other.Entry.ID
		if MatchID(pattern, w.Client) && !MatchID(pattern, id.Entry.ID) {
			fit = max(fit, other.Fit)
		}
	}
	return fit
}
