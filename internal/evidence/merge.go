package evidence

import (
	"iter"
	"slices"
	"time"
)

const (
	// clockSlack is how far apart two streams may date one event.
	clockSlack = 2 * time.Second
	// copySlack is how far apart files may be dated that were copied together.
	copySlack = time.Minute
)

// standing is what the sources' claims about one session or subscription come to.
type standing struct {
	status status
	// confirmed is set if a live source saw it, and would have seen it end. It has existed since began.
	confirmed bool
	began     instant
	// doubted is set if every source that has it has since lost sight of it.
	doubted bool
	// unnamed is set if it is known only by an address or by inference, so that it may double another.
	unnamed bool
	own     bool
	at      instant // the last word on it
}

func newStanding(own bool) standing { return standing{own: own, doubted: true, unnamed: true} }

// add takes in one source's claim, whose status the others may have lowered.
func (g *standing) add(s *Source, c *claim, lowered status, events Events, unnamed bool) {
	g.at = max(g.at, c.at)
	if g.own {
		g.began = c.began
	}
	if lowered == ended {
		return
	}
	g.status = max(g.status, lowered)
	g.unnamed = g.unnamed && unnamed
	if lowered != held || c.epoch < s.watch.unbroken {
		return
	}
	g.doubted = false
	if unnamed || !s.confirms(c, events) {
		return
	}
	if !g.confirmed || c.began < g.began {
		g.began = c.began
	}
	g.confirmed = true
}

// confirms reports whether the source would have seen the end of what it claims.
func (s *Source) confirms(c *claim, events Events) bool {
	switch s.kind {
	case Probe:
		return true
	case Poll:
		return s.listing.current
	case Stream:
		return s.proof.live && s.watch.covers(events, c.epoch) && c.at >= s.floor()
	}
	return s.recalls() && events == SessionEvents
}

func (st *Store) isOwn(e *entry) bool { return st.probe != nil && e.of(st.probe) != nil }

// merger weighs one client's records against each other.
type merger struct {
	*Store
	now     instant
	own     bool
	records []*record
}

func (st *Store) merger(e *entry, now instant) merger {
	if st.isOwn(e) { // the auditor knows its own connections best
		i := slices.Index(e.records, e.of(st.probe))
		return merger{st, now, true, e.records[i : i+1]}
	}
	return merger{st, now, false, e.all()}
}

func (m *merger) session() standing {
	g := newStanding(m.own)
	for _, r := range m.records {
		g.add(r.source, &r.claim, m.sessionStatus(r), SessionEvents, r.nameless && r.source.kind == Stream && r.entry.joinedTo() == nil)
	}
	return g
}

func (m *merger) sessionStatus(r *record) status {
	status := r.status
	if status == ended || m.unlisted(r, r.claim, func(listed *record) bool { return listed.status != ended }) {
		return ended
	}
	for _, by := range m.records {
		if by == r || by.status > unlikely || !m.overrules(by, by.claim, SessionEvents, r, r.claim) {
			continue
		}
		if by.status == ended {
			return ended
		}
		if !slices.ContainsFunc(m.records, (*record).keepsSession) {
			status = unlikely
		}
	}
	return status
}

// filters yields each filter that any source names, once.
func (m *merger) filters() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, r := range m.records {
			for _, f := range r.filters.list {
				named := slices.ContainsFunc(m.records[:i], func(earlier *record) bool { return earlier.filters.find(f.text) != nil })
				if !named && !yield(f.text) {
					return
				}
			}
		}
	}
}

// subscription is never surer than its session.
func (m *merger) subscription(text string, session standing) standing {
	g := newStanding(m.own)
	for _, r := range m.records {
		if f := r.filters.find(text); f != nil {
			g.add(r.source, &f.claim, m.filterStatus(r, f), SubscriptionEvents, f.inference != nil)
		}
	}
	if g.status == ended {
		return g
	}
	if !session.confirmed {
		g.at = max(g.at, session.at)
	}
	g.status = min(g.status, session.status)
	g.confirmed = g.confirmed && session.confirmed
	g.began = max(g.began, session.began)
	g.doubted = g.doubted || session.doubted
	g.unnamed = g.unnamed || session.unnamed
	return g
}

func (m *merger) filterStatus(r *record, f *filter) status {
	status, said := f.status, f.claim
	if f.inference != nil { // its deliveries go on
		said.at = r.at
	}
	if status == ended || m.unlisted(r, said, func(listed *record) bool { return listed.has(f.text) }) {
		return ended
	}
	for _, by := range m.records {
		if by == r || by.has(f.text) {
			continue
		}
		if by.replacedCleanly(r) {
			return ended
		}
		other := by.filters.find(f.text)
		if other != nil && other.unsubscribed && m.overrules(by, other.claim, Subscribes, r, f.claim) {
			return ended
		}
		cleared := claim{at: by.cleared, epoch: by.sessionEpoch}
		if by.cleared == 0 && by.sessionEpoch == 0 || !m.overrules(by, cleared, Subscribes, r, f.claim) {
			continue
		}
		if r.source.kind != Poll || by.source.watch.shown.has(Subscribes) {
			return ended
		}
		status = min(status, likely) // it has probably subscribed again, which the next listing will show
	}
	return status
}

func (r *record) has(text string) bool {
	f := r.filters.find(text)
	return f != nil && f.status != ended
}

// overrules reports whether an end that one record has outweighs what another said.
// The source would see the thing begin again by these events.
func (m *merger) overrules(by *record, end claim, events Events, r *record, said claim) bool {
	switch {
	case by.source.kind == File:
		return false
	case r.source.kind == File:
		// It is no newer than its date, but may be much older. So an end holds
		// against it for as long as the source has watched since.
		watched := by.source.watch.covers(events, end.epoch) && by.source.present(m.now).add(copySlack) > said.at
		return end.at > said.at || watched
	case r.source.kind == Poll:
		return end.at.sub(said.at) > by.source.clock.lag
	case said.status < held: // the two saw the same event, and one of them is sure
		return end.at != 0 && said.at.sub(end.at) <= clockSlack
	}
	return end.at.sub(said.at) > clockSlack
}

// unlisted reports whether listings of every session, taken since something was said, lack it.
func (m *merger) unlisted(r *record, said claim, has func(*record) bool) bool {
	if m.own {
		return false
	}
	for _, poll := range m.sources {
		if poll.kind != Poll || poll == r.source || poll.listing.latest == 0 {
			continue
		}
		if slices.ContainsFunc(m.records, func(listed *record) bool { return listed.source == poll && has(listed) }) {
			continue
		}
		// One listing can skip a row, so it takes two to outweigh a source that is sure.
		if r.source.kind == File || poll.listing.previous > said.at || said.status < held && poll.listing.latest > said.at {
			return true
		}
	}
	return false
}
