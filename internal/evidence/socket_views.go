package evidence

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/coverage"
	"mqttaudit/internal/model"
)

// nameGrace is how long a new connection may take to log in and be named, on top of the sources' lag.
const nameGrace = 3 * time.Second

// removeSockets takes the sockets out of the views, so that the other evidence is weighed by itself.
func (st *Store) removeSockets() {
	t := &st.clients.sockets
	for _, e := range t.shown {
		if e.view != nil {
			e.view = e.merged
		}
	}
	t.shown = t.shown[:0]
}

// addSockets gives each client its connection, and lists those that have no client. It needs the views up to date.
func (st *Store) addSockets(now instant, names sourceNames) {
	t := &st.clients.sockets
	if t.source == nil {
		return
	}
	t.source.gaps = slices.DeleteFunc(t.source.gaps, func(g model.Gap) bool { return g.Code == model.UnknownConnection })
	unplaced := st.joinSockets()
	strays := st.strays()
	var clientsKnown, filtersKnown bool
	if len(strays) > 0 || t.hasInferences() {
		facts := st.facts(now, now)
		clientsKnown = facts.Accounted(model.Clients)
		filtersKnown = facts.Accounted(model.PlainSubscriptions) && facts.Of(model.PlainSubscriptions).Lack != coverage.HasGap
	}
	if clientsKnown {
		strays = slices.DeleteFunc(strays, func(k *socket) bool { return !k.IsClient || !st.hadTimeToName(k) })
		// Behind a proxy, or in a log that gives no port, a known client has another address.
		if len(strays) > unplaced {
			t.source.setGap(model.Gap{
				Code: model.UnknownConnection, Affects: model.Clients | model.Subscriptions,
				Count: len(strays) - unplaced, Subject: strays[0].Name,
			})
		} else if filtersKnown {
			strays = nil
		}
	}
	for _, k := range t.byName {
		if k.owner != nil {
			t.show(k.owner, k, filtersKnown, names)
		}
	}
	for _, k := range strays {
		if e := st.clients.entry(k.Name); e.joinedTo() == nil && (e.view == nil || e.view.session == nil) {
			t.show(e, k, false, names)
		}
	}
	t.showDepartures()
	st.clients.removeUnknown()
}

func (t *socketTable) hasInferences() bool {
	for _, k := range t.byName {
		if len(k.inferences) > 0 {
			return true
		}
	}
	return false
}

// joinSockets finds each connection's client by its address, and counts the connected clients that have none.
func (st *Store) joinSockets() (unplaced int) {
	t := &st.clients.sockets
	for _, k := range t.byName {
		if k.owner != nil {
			k.owner, k.strayed = nil, t.read
		}
	}
	for _, e := range st.clients.list {
		if e.view == nil || e.view.session == nil || e.view.session.Offline() {
			continue
		}
		s := e.view.session
		if s.Self { // behind address translation, only the broker knows where the auditor is
			for _, r := range e.records {
				t.join(e, r.address)
			}
			continue
		}
		outgoing := s.Bridge && s.Address == ""
		if !t.join(e, s.Address) && !outgoing {
			unplaced++
		}
	}
	return unplaced
}

// join gives a client the connection from its address, unless that has been used again since.
func (t *socketTable) join(e *entry, address string) bool {
	k := t.byName[CanonicalAddress(address)]
	if k == nil {
		return false
	}
	s := e.view.session
	since := instantOf(s.Since)
	if since != 0 && instantOf(k.OpenedAfter).sub(since) > clockSlack {
		return false
	}
	if k.owner == nil || s.Since.After(k.owner.view.session.Since) {
		k.owner = e
	}
	return true
}

// strays lists the connections that the broker has answered, and that no source names.
func (st *Store) strays() (list []*socket) {
	for _, k := range st.clients.sockets.byName {
		neverNamed := k.OpenedAfter.IsZero() && k.strayed == k.opened
		if k.owner == nil && k.Counters.SentBytes > 0 && (neverNamed || st.hadTimeToName(k)) {
			list = append(list, k)
		}
	}
	slices.SortFunc(list, func(a, b *socket) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func (st *Store) hadTimeToName(k *socket) bool { return st.caughtUp(k.strayed.add(nameGrace), k.read) }

// amend gives a client a view that can be changed, until removeSockets.
func (t *socketTable) amend(e *entry) *view {
	plain := cmp.Or(e.view, new(view))
	v := *plain
	v.session = &model.Session{Address: e.name}
	if plain.session != nil {
		*v.session = *plain.session
	}
	e.view = &v
	t.shown = append(t.shown, e)
	return &v
}

// show adds a connection to its client's view. Filters are not inferred where all are known.
func (t *socketTable) show(e *entry, k *socket, filtersKnown bool, names sourceNames) {
	if e.view != nil && e.view.socket != nil { // the auditor has had several addresses
		return
	}
	v := t.amend(e)
	v.socket = k
	s := v.session
	s.Socket = new(k.Counters)
	s.Socket.Explained, s.Socket.PublishesNamed = k.explained, k.publishesNamed
	s.Publishes = bestPublishes(s.Publishes, k.publishes)
	s.Sources = names.add(s.Sources, t.source)
	s.Connected, s.Port = yes, cmp.Or(k.Port, s.Port)
	if s.Since.IsZero() {
		s.Since = k.since.time()
	}
	if !filtersKnown && !s.Self && len(k.inferences) > 0 {
		v.addInferences(k, names)
	}
}

// addInferences adds the filters that no source names. One that is presumed, and inferred with high confidence, is not in doubt.
func (v *view) addInferences(k *socket, names sourceNames) {
	v.subs = slices.Clone(v.subs)
	recalled := k.inferredBy.recalls()
	for _, inference := range k.inferences {
		i := slices.IndexFunc(v.subs, func(h heldView) bool { return h.Filter == inference.Filter })
		switch {
		case i < 0:
			h := &model.Holding{
				Client: v.session.Name(), Filter: inference.Filter, QoS: inference.QoS, Note: inference.Note, Presumed: recalled,
				Inferred: true, Confidence: inference.Confidence, Narrowest: inference.Narrowest, Sources: names.add(nil, k.inferredBy),
			}
			v.subs = append(v.subs, heldView{Holding: h, since: cmp.Or(k.inferredAt, k.opened), rate: inference.Rate})
		case !recalled && inference.Confidence == "high":
			h := *v.subs[i].Holding
			h.Presumed, h.Sources = false, names.add(h.Sources, k.inferredBy)
			v.subs[i].Holding = &h
		}
	}
	slices.SortFunc(v.subs, func(a, b heldView) int { return strings.Compare(a.Filter, b.Filter) })
}

// showDepartures has a client offline if its connection has closed, and no source has told of it or of a new one.
func (t *socketTable) showDepartures() {
	for e, left := range t.left {
		v := e.view
		if v == nil || v.session == nil || v.socket != nil || v.session.Offline() || CanonicalAddress(v.session.Address) != left.address {
			delete(t.left, e)
			continue
		}
		if v.presumed[indexOf(model.Clients)] > 0 { // a source that confirms it is about to say more
			s := t.amend(e).session
			s.Connected, s.Since = no, left.at.time()
		}
	}
}

// bestPublishes prefers branches that were read to those that were inferred.
func bestPublishes(a, b []model.Published) []model.Published {
	if len(a) == 0 || len(b) > 0 && a[0].Inferred && !b[0].Inferred {
		return b
	}
	return a
}
