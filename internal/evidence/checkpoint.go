package evidence

import (
	"slices"
	"time"

	"mqttaudit/internal/model"
)

// A checkpoint carries a baseline from one run to the next. It has the sessions as they were a little
// after a mark, and is restored at that mark's line. So the events in between are played twice, which
// can add doubt but no error: the last event of each session and filter decides what becomes of it.

const checkpointEvents = SessionEvents | SubscriptionEvents

// anchor is the latest mark whose subscribe a source showed.
type anchor struct {
	line  model.MarkLine
	epoch epoch
	began instant
}

func lineOf(client, filter string, stamp time.Time) model.MarkLine {
	return model.MarkLine{Client: client, Filter: filter, Second: stamp.Unix()}
}

// Checkpoint returns nil unless the source is live, and nothing can exist outside the evidence.
// After a fault that a replay of the log would not show, it returns an empty one, to replace the last.
func (s *Source) Checkpoint() *model.Checkpoint {
	s.lock()
	defer s.unlock()
	st, now := s.store, instantNow()
	st.settle(now)
	st.refresh(now)
	facts := st.facts(now, now)
	sound := s.proof.live && s.anchor.epoch == s.watch.epoch && s.watch.shown.has(checkpointEvents)
	for _, counted := range countedFacts {
		contradicts := func(g model.Gap) bool { return g.Affects.Has(counted.fact) && g.Code.Contradiction() && !g.Over }
		sound = sound && facts.Accounted(counted.fact) && !slices.ContainsFunc(facts.Gaps, contradicts)
	}
	lostLines := func(g model.Gap) bool {
		return g.Source == s.name && (g.Code == model.MarkMissing || g.Code == model.MarkSkipped || g.Code == model.CountDisagrees)
	}
	switch {
	case sound:
		return s.checkpoint(now)
	case slices.ContainsFunc(facts.Gaps, lostLines):
		return new(model.Checkpoint)
	}
	return nil
}

func (s *Source) checkpoint(now instant) *model.Checkpoint {
	st := s.store
	c := &model.Checkpoint{Line: s.anchor.line}
	if st.configuration != nil && st.configuration.listing.current {
		c.Settings = st.settings.Version
	}
	for _, e := range st.clients.list {
		if e.joinedTo() != nil || st.isBridge(e.name) {
			continue
		}
		m := st.merger(e, now)
		session := m.session()
		switch {
		case session.status != ended && !session.unnamed:
			c.Sessions = append(c.Sessions, s.save(e, &m, session))
		case e.name == c.Line.Client: // the mark's own connection, whose end is yet to be played
			c.Sessions = append(c.Sessions, model.SavedSession{ID: []byte(e.name), Connected: yes, Persistent: no})
		}
	}
	return c
}

func (s *Source) save(e *entry, m *merger, session standing) model.SavedSession {
	var merged model.Session
	for _, r := range surestFirst(e.all()) {
		r.fill(&merged)
	}
	saved := model.SavedSession{
		ID: []byte(e.name), Certainty: session.certainty(), Address: merged.Address, User: []byte(merged.User), Anonymous: merged.Anonymous,
		Port: merged.Port, Protocol: merged.Protocol, Bridge: merged.Bridge, Since: merged.Since,
		Connected: merged.Connected, Persistent: merged.Persistent, Resumes: merged.Resumes,
	}
	r := e.of(s)
	switch {
	case m.own:
		saved.Persistent = no
	case r != nil && r.since >= s.anchor.began: // how it was connected at the mark is no longer known
		saved.Connected, saved.Persistent, saved.Resumes = nil, nil, true
	case r != nil:
		saved.Clean = r.clean
	}
	names := sourceNames{}
	for text := range m.filters() {
		if g := m.subscription(text, session); g.status != ended && !g.unnamed {
			h := m.held(&merged, text, false, names)
			saved.Filters = append(saved.Filters, model.SavedFilter{
				Filter: []byte(text), Certainty: g.certainty(), QoS: h.QoS, Since: h.since.time(), SinceExact: h.sinceExact, HeldBefore: h.heldBefore,
			})
		}
	}
	return saved
}

func (g standing) certainty() model.Certainty {
	switch {
	case g.confirmed:
		return model.Certain
	case g.status == unlikely:
		return model.ProbablyEnded
	}
	return model.ProbablyExists
}

// Await has the source take up a checkpoint when it comes to its line. It may be nil.
func (s *Source) Await(c *model.Checkpoint) {
	s.lock()
	defer s.unlock()
	s.awaited = c
}

// restore replaces what the source knows with the checkpoint.
func (s *Source) restore(c *model.Checkpoint, at instant) {
	w := &s.watch
	w.next(at, 0)
	w.restored, w.noShared = w.epoch, w.epoch
	s.shows(checkpointEvents)
	s.restoredSettings = c.Settings
	for r := range s.records() {
		s.store.touch(r.entry)
		if r.status != ended {
			r.end(r.at)
			r.connected = no
		}
	}
	claimOf := func(certainty model.Certainty) claim {
		return claim{status: held - status(min(certainty, model.ProbablyEnded)), epoch: w.epoch, began: at, at: at}
	}
	for _, saved := range c.Sessions {
		r := s.edit(string(saved.ID))
		r.describe(Client{ID: r.entry.name, Address: saved.Address, User: string(saved.User), Protocol: saved.Protocol, Bridge: saved.Bridge, Persistent: saved.Persistent})
		r.claim, r.sessionEpoch, r.connectionEpoch = claimOf(saved.Certainty), w.epoch, 0
		r.connected, r.since = saved.Connected, instantOf(saved.Since)
		r.anonymous, r.port, r.clean, r.resumes = saved.Anonymous, saved.Port, saved.Clean, saved.Resumes
		for _, old := range saved.Filters {
			f := r.filter(string(old.Filter))
			f.claim, f.qos = claimOf(old.Certainty), old.QoS
			f.since, f.sinceExact, f.heldBefore = instantOf(old.Since), old.SinceExact, old.HeldBefore
		}
	}
}

// continuesCheckpoint reports whether the source has reported some kinds of event ever since it restored one.
func (s *Source) continuesCheckpoint(events Events) bool {
	return s.watch.covers(events, s.watch.restored)
}
