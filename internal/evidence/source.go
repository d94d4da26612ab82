package evidence

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

// Kind is how a source comes by its facts, which decides whom to believe.
type Kind int

// The kinds of source.
const (
	Stream Kind = iota // events in order: a log, $SYS or a capture
	Poll               // listings of the present, from an API
	Probe              // this process's own connections
	File               // one listing, of any age whatever its date
)

// maxGaps is the most that one source has; each branch can have one.
const maxGaps = 1100

// Source is one source's own account of the broker. Each is kept apart, so that
// the order in which sources are read does not matter. Its methods copy the
// strings that they keep, and take the zero time for an event with no timestamp.
type Source struct {
	name  string
	kind  Kind
	store *Store

	watch    watch
	proof    proof
	clock    clock
	listing  listingState
	counts   counts
	totals   totals
	refusals refusalLog
	gaps     []model.Gap

	from, through instant // its first and latest events
	following     bool    // it reports events as they happen
	stopped       bool    // the broker has shut down
	listsDeparted bool
	// countsEveryClient is set if a client with no deliveries has had none.
	countsEveryClient bool
	// countsNoDrops is set if the broker's counts leave out what it drops.
	countsNoDrops bool

	sessions, filters int // records, ended ones too
	ends              int // since the last sweep

	anchor anchor
	// awaited is a checkpoint whose line has not come, and restoredSettings the Settings of one whose line has.
	awaited          *model.Checkpoint
	restoredSettings string

	// accepted has the port of each connection that has yet to log in, by its address.
	accepted map[string]uint16
}

// Source adds a source, under the name that findings will give as evidence.
func (st *Store) Source(name string, kind Kind) *Source {
	st.mu.Lock()
	defer st.mu.Unlock()
	s := &Source{name: name, kind: kind, store: st, watch: newWatch()}
	if kind == Probe {
		st.probe = s
	}
	st.sources = append(st.sources, s)
	return s
}

// Store is the store that the source writes to.
func (s *Source) Store() *Store { return s.store }

func (s *Source) lock()   { s.store.mu.Lock() }
func (s *Source) unlock() { s.store.mu.Unlock() }

// date returns the time to record for an event. A live one goes by this machine's
// clock, which is finer than a log's and is the one that the other sources use.
func (s *Source) date(stamp time.Time) instant {
	at := instantOf(stamp)
	if s.following {
		now := instantNow()
		s.noteDelay(at, now)
		at = now
	}
	s.extendTo(at)
	return at
}

func (s *Source) extendTo(at instant) {
	if s.from == 0 {
		s.from = at
	}
	s.through = max(s.through, at)
}

// present is the latest time that the source's account holds for.
func (s *Source) present(now instant) instant {
	if s.following {
		return now
	}
	return s.through
}

// ListDeparted keeps the source's clients in the result after they leave.
func (s *Source) ListDeparted() {
	s.lock()
	defer s.unlock()
	s.listsDeparted = true
}

// CountsNoDrops declares that a Tick says nothing of dropped messages.
func (s *Source) CountsNoDrops() {
	s.lock()
	defer s.unlock()
	s.countsNoDrops = true
}

// Quiet states that nothing more happened up to this time. It has no effect once the broker has stopped, if that has a time.
func (s *Source) Quiet(at time.Time) {
	s.lock()
	defer s.unlock()
	if !s.stopped || s.through == 0 {
		s.extendTo(instantOf(at))
	}
}

// Follow declares that from now on the source reports events as they happen, at most this late.
func (s *Source) Follow(lag time.Duration) {
	s.lock()
	defer s.unlock()
	now := instantNow()
	s.startClock(now, lag)
	s.following = true
	s.extendTo(now)
	s.wantMark()
	for r := range s.records() { // rates are of the audit's own time
		r.deliveries.restart(now)
	}
}

// Gap records something that the source could not see. It replaces one with the same code and subject.
func (s *Source) Gap(g model.Gap) {
	s.lock()
	defer s.unlock()
	s.setGap(g)
}

// Withdraw removes a gap that no longer holds.
func (s *Source) Withdraw(code model.GapCode, subject string) {
	s.lock()
	defer s.unlock()
	s.withdraw(code, subject)
}

func (s *Source) withdraw(code model.GapCode, subject string) {
	s.gaps = slices.DeleteFunc(s.gaps, func(g model.Gap) bool { return g.Code == code && g.Subject == subject && !g.Over })
}

func (s *Source) setGap(g model.Gap) {
	if g.Source == "" {
		g.Source = s.name
	}
	i := slices.IndexFunc(s.gaps, func(old model.Gap) bool { return old.Code == g.Code && old.Subject == g.Subject })
	switch {
	case i >= 0:
		s.gaps[i] = g
	case len(s.gaps) < maxGaps:
		s.gaps = append(s.gaps, g)
	default: // the last stands for the rest, so that what they affect stays incomplete
		s.gaps[maxGaps-1].Affects |= g.Affects
		s.gaps[maxGaps-1].Over = false
	}
}

// countGap records one more gap of a kind that is over as soon as it happens. The latest is the example.
func (s *Source) countGap(g model.Gap, at instant) {
	g.Source = s.name
	g.Subject = strings.Clone(g.Subject)
	g.Count = 1
	g.Over = true
	g.Ended = at.time()
	i := slices.IndexFunc(s.gaps, func(old model.Gap) bool {
		return old.Code == g.Code && old.Cause == g.Cause && old.Over
	})
	if i < 0 {
		s.gaps = append(s.gaps, g)
		return
	}
	g.Count += s.gaps[i].Count
	s.gaps[i] = g
}
