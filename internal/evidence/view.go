package evidence

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

// view is a client as the sources show it together. Snapshots share what it points to, which never changes.
type view struct {
	session *model.Session // nil if it is not listed
	subs    []heldView     // by filter
	// presumed counts the items that no count or listing has settled, in the order of countedFacts.
	presumed [len(countedFacts)]int32
	// unsettled is set if time alone may change the view.
	unsettled bool
	// unexplained is a message that it was sent, and that none of its filters explains.
	unexplained *delivery
	// socket is its open connection, or nil.
	socket *socket
}

type heldView struct {
	*model.Holding
	since      instant
	sinceExact bool
	heldBefore time.Duration
	rate       *float64 // counted, for an inferred filter
}

func (v *view) holding(filter string) *model.Holding {
	i, ok := sort.Find(len(v.subs), func(i int) int { return strings.Compare(filter, v.subs[i].Filter) })
	if !ok {
		return nil
	}
	return v.subs[i].Holding
}

// viewBasis is what every view depends on, besides its own records.
type viewBasis struct {
	sources  []sourceBasis
	started  instant
	portless *Source
}

type sourceBasis struct {
	watch   watch
	listing listingState
	live    bool
}

// refresh merges the records that have changed, and no others.
func (st *Store) refresh(now instant) {
	st.checkProofs(now)
	st.removeSockets()
	st.joinAddresses()
	basis := viewBasis{started: st.started, portless: st.portlessListing()}
	for _, s := range st.sources {
		basis.sources = append(basis.sources, sourceBasis{s.watch, s.listing, s.proof.live})
	}
	all := basis.started != st.viewedAs.started || basis.portless != st.viewedAs.portless || !slices.Equal(basis.sources, st.viewedAs.sources)
	st.viewedAs = basis

	table := &st.clients
	names := sourceNames{}
	for _, e := range table.list {
		switch {
		case e.joinedTo() != nil, e.doubles(basis.portless):
			e.view, e.merged = nil, nil
		case all || e.view == nil || e.view.unsettled || e.joined() != nil:
			e.view = st.merge(e, now, names)
			e.merged = e.view
		}
	}
	st.addSockets(now, names)
	st.keepInferredPublishes()
	table.sort()
}

// sourceNames lets the many items that have one source share one list.
type sourceNames map[*Source][]string

func (n sourceNames) add(list []string, s *Source) []string {
	if n[s] == nil {
		n[s] = []string{s.name}
	}
	switch {
	case list == nil:
		return n[s]
	case slices.Contains(list, s.name):
		return list
	}
	return append(slices.Clip(list), s.name)
}

func (st *Store) merge(e *entry, now instant, names sourceNames) *view {
	m := st.merger(e, now)
	session := m.session()
	v, earlier := new(view), cmp.Or(e.merged, &view{})
	listed, presumed := v.place(st, session, model.Clients)
	records := surestFirst(e.all())
	if listed || !m.own && slices.ContainsFunc(records, (*record).outlastsItsSession) {
		draft := &st.drafts.session
		*draft = model.Session{Self: m.own, Presumed: listed && presumed}
		for _, r := range records {
			r.fill(draft)
			draft.Sources = names.add(draft.Sources, r.source)
		}
		if !listed {
			draft.Gone, draft.Connected = true, no
		}
		v.session = keep(draft, earlier.session)
	}
	for text := range m.filters() {
		subListed, subPresumed := v.place(st, m.subscription(text, session), factOf(text))
		switch {
		case listed && subListed:
			h := m.held(v.session, text, presumed || subPresumed, names)
			h.Holding = keep(h.Holding, earlier.holding(text))
			v.subs = append(v.subs, h)
		case subListed: // it is hidden with its session, so the list may lack it
			v.presumed[indexOf(factOf(text))]++
		}
	}
	slices.SortFunc(v.subs, func(a, b heldView) int { return strings.Compare(a.Filter, b.Filter) })
	if listed && !m.own {
		v.findUnexplained(records)
	}
	return v
}

func factOf(filter string) model.Facts {
	if isShared(filter) {
		return model.SharedSubscriptions
	}
	return model.PlainSubscriptions
}

// place decides whether an item is listed, and if so whether as presumed. An
// unlikely one is listed only until the next count or listing can settle it.
func (v *view) place(st *Store, g standing, fact model.Facts) (listed, presumed bool) {
	if g.status == ended || g.confirmed {
		return g.status != ended, false
	}
	settledUntil := st.settledUntil(fact)
	awaited := settledUntil != 0 && g.at >= settledUntil && !g.unnamed
	if !awaited {
		v.presumed[indexOf(fact)]++
	}
	v.unsettled = v.unsettled || awaited
	return g.status > unlikely || awaited, g.doubted || settledUntil != 0 && !g.unnamed
}

// outlastsItsSession reports whether a client is worth listing after it has gone.
func (r *record) outlastsItsSession() bool {
	return r.source.listsDeparted || r.extra != nil && r.extra.takeovers >= model.TakeoverLoop
}

// surestFirst puts the sources that have watched since their last word first, and a file last. Otherwise the latest word leads.
func surestFirst(records []*record) []*record {
	if len(records) == 1 {
		return records
	}
	rank := func(r *record) int {
		switch s := r.source; {
		case s.kind == Probe:
			return 0
		case s.confirms(&r.claim, SessionEvents):
			return 1
		case s.kind == File:
			return 3
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(records), func(a, b *record) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.at, a.at))
	})
}

// fill adds what the record knows and the session does not yet say.
func (r *record) fill(s *model.Session) {
	if s.Connected == nil {
		s.Connected = r.connected
	}
	if r.connected != nil && *r.connected == *s.Connected && r.since != 0 {
		since := r.since.time()
		if s.Since.IsZero() || since.Before(s.Since) && s.Since.Sub(since) < clockSlack {
			s.Since = since
		}
	}
	if !r.nameless && r.entry.joinedTo() == nil && !slices.ContainsFunc(r.entry.records, func(o *record) bool { return o.nameless }) {
		s.ID = r.entry.name
	}
	s.Address = cmp.Or(s.Address, r.address)
	if s.User == "" && !s.Anonymous {
		s.User, s.Anonymous = r.user, r.anonymous
	}
	s.Port = cmp.Or(s.Port, r.port)
	s.Protocol = cmp.Or(s.Protocol, r.protocol)
	s.Persistent = cmp.Or(s.Persistent, r.persistent)
	s.Resumes = s.Resumes || r.resumes
	s.Bridge = s.Bridge || r.bridge
	s.DeliveriesSeen = s.DeliveriesSeen || r.source.kind == Stream && r.deliveries != nil
	s.AllSubscriptionsSeen = s.AllSubscriptionsSeen || r.sessionWatched()
	if r.extra != nil {
		r.extra.fill(s)
	}
}

func (x *extra) fill(s *model.Session) {
	s.Wire = cmp.Or(s.Wire, x.wire)
	x.resubscribes.fill(s)
	s.Publishes = bestPublishes(s.Publishes, x.publishes)
	x.fillWrites(s)
	s.Queued = cmp.Or(s.Queued, x.queued)
	s.Dropped = cmp.Or(s.Dropped, x.dropped)
	s.QueueRises = max(s.QueueRises, x.queueRises)
	s.Dropping = s.Dropping || x.dropping
	if s.DroppingSince.IsZero() {
		s.DroppingSince = x.droppingSince.time()
	}
	if x.replays.Snapshots > s.Snapshots {
		s.Replays = x.replays
	}
	if x.takeovers > s.Takeovers {
		s.Takeovers, s.TakenOver = x.takeovers, x.takenOver.time()
	}
}

// sessionWatched reports whether the source has seen every subscribe of the session.
func (r *record) sessionWatched() bool {
	return r.source.watch.covers(Connects|Subscribes, r.sessionEpoch) && r.cleared >= r.source.floor()
}

// connectionWatched reports whether the source has seen every refusal of the connection.
func (r *record) connectionWatched() bool {
	return r.online() && r.source.watch.covers(Connects|Refusals, r.connectionEpoch) && r.since >= r.source.floor()
}

// held joins the accounts of one subscription, in a draft. The earliest evidence sets the age.
func (m *merger) held(session *model.Session, text string, presumed bool, names sourceNames) heldView {
	h := heldView{Holding: &m.drafts.holding}
	*h.Holding = model.Holding{Client: session.Name(), Filter: text, Self: m.own, Presumed: presumed, Inferred: true}
	var firstHeld instant // if all its time had been in one piece
	for _, r := range m.records {
		f := r.filters.find(text)
		if f == nil || m.filterStatus(r, f) == ended {
			continue
		}
		since := cmp.Or(f.since, r.source.clock.followedAt, r.source.through)
		if h.Sources == nil || since < h.since {
			h.since, h.sinceExact = since, f.sinceExact
		}
		firstHeld = earliest(firstHeld, since.add(-f.heldBefore))
		h.QoS = cmp.Or(h.QoS, f.qos)
		h.Options = cmp.Or(h.Options, f.options)
		if f.remarks != nil {
			h.Note = cmp.Or(h.Note, f.remarks.note)
			h.Matches = cmp.Or(h.Matches, f.remarks.matches)
		}
		h.Sources = names.add(h.Sources, r.source)
		if f.inference == nil {
			h.Inferred = false
			continue
		}
		h.Confidence, h.Narrowest, h.rate = f.inference.Confidence, f.inference.Narrowest, f.inference.Rate
	}
	h.heldBefore = h.since.sub(firstHeld)
	return h
}

func (v *view) findUnexplained(records []*record) {
	for _, r := range records {
		if r.extra == nil || r.extra.unexplained == nil {
			continue
		}
		d := r.extra.unexplained
		if !slices.ContainsFunc(v.subs, func(h heldView) bool { return d.fits(h.Filter, h.QoS) }) {
			v.unexplained = d
		}
	}
}
