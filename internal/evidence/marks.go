package evidence

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

const (
	// MarkEvery is how often a live source must prove itself. A mark costs the broker's log up to five lines.
	MarkEvery = 3 * time.Minute
	// markGrace is how long a source may take to show a mark, on top of its usual lag.
	markGrace = 2 * time.Second
	// maxOpenMarks bounds what is kept for a source that shows none.
	maxOpenMarks = 8
)

// Mark is something that the auditor does so as to find it in the sources. That
// tells a live source from a copy, a stopped log or another broker's, and shows
// which kinds of event it reports. One of its fields is set, and is never reused.
type Mark struct {
	Client string // a connection of its own
	Filter string // or a subscription on one that is open
}

type mark struct {
	Mark
	began, ended instant
	events       Events // those that were done
}

func (m *mark) matches(event Events, client, filter string) bool {
	if m.Client != "" {
		return client == m.Client
	}
	// A broker may put a prefix on the filter, and replace the client's ID.
	return event&SessionEvents == 0 && strings.HasSuffix(filter, m.Filter)
}

// closing is the last event of a mark.
func (m *mark) closing() Events {
	if m.Client != "" {
		return Disconnects
	}
	return Unsubscribes
}

type markLog struct {
	wanted chan struct{}
	latest *mark
}

// openMark is a mark that a source may yet show, or show more of.
type openMark struct {
	*mark
	shown Events
}

// proof is what the marks say of a source.
type proof struct {
	open []openMark // the oldest first
	// provenAt is when the latest mark that it showed was made; zero if its proof has lapsed.
	provenAt  instant
	everShown bool
	// missing is the kinds of event that the marks have shown it not to report.
	missing Events
	// live is set while it has shown the latest mark that is due.
	live bool
}

// needsMarks holds for a stream that is followed, and has had something to report.
func (s *Source) needsMarks() bool { return s.kind == Stream && s.following && s.watch.ever != 0 }

func (s *Source) wantMark() {
	if s.needsMarks() {
		signal(s.store.marks.wanted)
	}
}

// MarkWanted signals that a source should prove itself now, as after a reload or a break.
func (st *Store) MarkWanted() <-chan struct{} { return st.marks.wanted }

// MarkEvents is the least that a mark must do for every source to show it. It is zero if none needs one.
func (st *Store) MarkEvents() (events Events) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, s := range st.sources {
		switch {
		case !s.needsMarks():
		case s.watch.shown.has(SubscriptionEvents):
			events |= Subscribes | Unsubscribes
		default:
			events |= SubscriptionEvents
		}
	}
	return events
}

// BeginMark announces a mark, before the broker can have seen any of it.
func (st *Store) BeginMark(m Mark) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.marks.latest = &mark{Mark: m, began: instantNow()}
	for _, s := range st.sources {
		if !s.needsMarks() || m.Client == "" && !s.watch.ever.has(Subscribes) {
			continue
		}
		if len(s.proof.open) == maxOpenMarks { // the oldest stays, as the one that was missed
			s.proof.open = slices.Delete(s.proof.open, 1, 2)
		}
		s.proof.open = append(s.proof.open, openMark{mark: st.marks.latest})
	}
}

// EndMark says which events of the latest mark were done. None means that it failed.
func (st *Store) EndMark(done Events) {
	st.mu.Lock()
	defer st.mu.Unlock()
	m := st.marks.latest
	m.ended, m.events = instantNow(), done
	if done != 0 {
		return
	}
	for _, s := range st.sources {
		s.proof.open = slices.DeleteFunc(s.proof.open, func(o openMark) bool { return o.mark == m })
		s.proof.provenAt = 0
	}
}

// BrokerLost states that the auditor can make no marks, so that no source is known to be live.
func (st *Store) BrokerLost() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.ownRefusals = nil // it may restart, and count from zero
	for _, s := range st.sources {
		s.proof.provenAt = 0
	}
}

// BrokerReached states that the auditor can make marks again.
func (st *Store) BrokerReached() {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, s := range st.sources {
		s.wantMark()
	}
}

// MarksOpen reports whether some source may still be expected to show the latest mark.
func (st *Store) MarksOpen() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	now := instantNow()
	st.checkProofs(now)
	return slices.ContainsFunc(st.sources, func(s *Source) bool { return s.awaitsMark(now) })
}

func (s *Source) awaitsMark(now instant) bool {
	open := s.proof.open
	return s.needsMarks() && len(open) > 0 && !s.overdue(open[len(open)-1], now)
}

func (s *Source) overdue(o openMark, now instant) bool {
	return o.ended != 0 && now.sub(o.ended) > markGrace+s.clock.lag
}

// report notes an event's kind, and whether it is part of a mark. It comes before
// the event is recorded, because it may find that earlier ones were lost.
func (s *Source) report(event Events, client, filter string, stamp time.Time) {
	i := slices.IndexFunc(s.proof.open, func(o openMark) bool { return o.matches(event, client, filter) })
	if i >= 0 {
		now := instantNow()
		s.closeMarks(i, now)
		o := &s.proof.open[0]
		if o.shown == 0 {
			s.measureClock(instantOf(stamp), o.began)
		}
		if s.overdue(*o, now) {
			s.store.forgetCountsSince(o.began.add(-now.sub(o.ended)))
		}
		o.shown |= event
		if event == Subscribes {
			s.anchor = anchor{lineOf(strings.Clone(client), strings.Clone(filter), stamp), s.watch.epoch, o.began}
		}
	}
	if c := s.awaited; c != nil && event == Subscribes && c.Line == lineOf(client, filter, stamp) {
		s.awaited = nil
		s.restore(c, s.date(stamp))
	}
	s.shows(event)
}

// closeMarks concludes the n oldest open marks.
func (s *Source) closeMarks(n int, now instant) {
	for _, o := range s.proof.open[:n] {
		if o.shown == 0 {
			s.doubtCounts()
			s.breakWith(model.Gap{Code: model.MarkSkipped}, now)
			continue
		}
		missing := o.events &^ o.shown
		s.proof.missing = s.proof.missing&^o.shown | missing
		s.proof.provenAt, s.proof.everShown = o.began, true
		if missing != 0 {
			s.watch.next(now, missing)
			s.watch.shown &^= missing
		}
	}
	s.proof.open = slices.Delete(s.proof.open, 0, n)
}

// checkProofs brings each source's proof up to date.
func (st *Store) checkProofs(now instant) {
	for _, s := range st.sources {
		p := &s.proof
		if len(p.open) > 0 {
			o := p.open[0]
			whole := o.ended != 0 && (o.shown.has(o.closing()) || o.shown.has(o.events))
			if whole || o.shown != 0 && s.overdue(o, now) {
				s.closeMarks(1, now)
			}
		}
		missed := len(p.open) > 0 && s.overdue(p.open[0], now)
		if missed {
			s.doubtCounts()
		}
		p.live = s.following && !missed && p.provenAt != 0 && now.sub(p.provenAt) < 2*MarkEvery
	}
	st.checkSettings()
}

// doubtCounts is for a source that has failed a mark. It may have stopped just after
// the one before, and the counts since then were compared with what it no longer knew.
func (s *Source) doubtCounts() {
	if s.proof.live {
		s.store.forgetCountsSince(s.proof.provenAt)
	}
}
