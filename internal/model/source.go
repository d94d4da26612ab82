package model

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"mqttaudit/internal/show"
)

// Kind is how a source comes by its facts, which decides whom to believe.
type Kind int

// The kinds of source.
const (
	Stream Kind = iota // events in order: a log, $SYS or a capture
	Poll               // listings of the present, from an API
	Probe              // this process's own connections
	File               // one listing of uncertain age
)

const (
	maxSessions      = 1_000_000
	maxSubscriptions = 2_000_000
	maxRefusals      = 10_000
	// keepEnded is how many ended sessions and subscriptions a source remembers,
	// to overrule older evidence and to carry ages across a reconnect.
	keepEnded = 10_000
)

// Source is one source's own account of the broker. Each is kept apart, so that
// the order in which sources are read does not matter, and merged on demand.
// The zero time stands for a log line that has no timestamp.
type Source struct {
	name  string
	kind  Kind
	state *State

	mu sync.Mutex
	sightLog
	from, through time.Time // the period that it covers without a break
	stopped       bool
	following     bool // through is the present
	sessions      map[string]*session
	subs          int // in all sessions, ended ones too
	ends          int // since the last sweep
	refusals      map[key]*SubscribeRefusal
	denials       map[Denial]*Denial
	listing       listingState
	changes       uint64
}

type key struct{ client, filter string }

type session struct {
	Client
	at          time.Time // of the last word on it
	connectedAt time.Time
	cleared     time.Time // what it held before this has certainly ended
	// The source's epochs at its last connect, and when it became whole.
	epoch, wholeEpoch int
	former            []string // its latest addresses before this one
	clean             bool     // the Clean flag of its last connect, or true if that was not seen
	whole             bool     // every subscribe of this session was in sight
	replayed          bool     // this connection has been sent retained messages
	missed            bool     // absent from the last listing
	subs              map[string]*held
	refused           []*SubscribeRefusal // on this connection
	baseline          uint64              // Received at countedFrom
	// The period that Received covers; a zero countedTo means the source's present.
	countedFrom, countedTo time.Time
}

type heldState uint8

const (
	inForce heldState = iota
	dormant           // its client left, and probably kept no session
	lost              // ended with its session
	removed           // ended by an unsubscribe
)

type held struct {
	Subscription
	state  heldState
	at     time.Time // of the last word on it
	missed bool
}

// Name is what findings call the source.
func (s *Source) Name() string { return s.name }

// lock is for methods that change the account.
func (s *Source) lock(at time.Time) {
	s.mu.Lock()
	s.changes++
	if s.from.IsZero() {
		s.from = at
	}
	if at.After(s.through) {
		s.through = at
	}
}

// Quiet states that nothing more happened up to this time. It has no effect
// once the broker has stopped.
func (s *Source) Quiet(at time.Time) {
	s.mu.Lock()
	stopped := s.stopped
	s.mu.Unlock()
	if !stopped {
		s.lock(at)
		defer s.mu.Unlock()
	}
}

// Stopped states that the broker shut down. What it held then stays on record,
// as that is what a log that ends there is read for.
func (s *Source) Stopped(at time.Time) {
	s.lock(at)
	defer s.mu.Unlock()
	s.stopped = !at.IsZero()
}

// Follow declares that from now on the source reports events as they happen.
func (s *Source) Follow(now time.Time) {
	s.lock(now)
	defer s.mu.Unlock()
	s.following = true
	for _, ses := range s.sessions { // rates are of the audit's own time
		if ses.Received != nil {
			ses.baseline, ses.countedFrom = *ses.Received, now
		}
	}
}

// Gap records something that the source could not see. A later gap of the same
// kind replaces it, and an empty detail withdraws it.
func (s *Source) Gap(kind GapKind, detail string) {
	s.state.Gap(Gap{Kind: kind, Source: s.name, Detail: detail})
}

// Knows reports whether the source has met a client ID, without allocating.
func (s *Source) Knows(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[id] != nil
}

// AddressOf returns the address of a client that the source holds to be connected.
func (s *Source) AddressOf(id string) (address string, online bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ses := s.sessions[id]; ses != nil {
		return ses.Address, ses.Online()
	}
	return "", false
}

var yes, no = new(true), new(false)

// session finds or adds a client. Past the limit it returns one that is not
// kept. Sources may pass strings that point into a buffer, so names are copied.
func (s *Source) session(name string) *session {
	ses := s.sessions[name]
	if ses != nil {
		return ses
	}
	ses = &session{Client: Client{ID: strings.Clone(name)}, clean: true}
	if len(s.sessions) < maxSessions {
		s.sessions[ses.ID] = ses
	} else {
		s.Gap(GapLimit, "more than "+show.Count(maxSessions)+" clients; the rest are left out")
	}
	return ses
}

// hold finds or adds a subscription; a new one is in the removed state.
func (s *Source) hold(ses *session, filter string) *held {
	h := ses.subs[filter]
	if h != nil {
		return h
	}
	h = &held{Subscription: Subscription{Filter: strings.Clone(filter)}, state: removed}
	if s.subs >= maxSubscriptions {
		s.Gap(GapLimit, "more than "+show.Count(maxSubscriptions)+" subscriptions; the rest are left out")
		return h
	}
	if ses.subs == nil {
		ses.subs = map[string]*held{}
	}
	ses.subs[h.Filter] = h
	s.subs++
	return h
}

// ended counts an end, and now and then forgets all but the latest, so that
// memory follows the live clients and not the length of a log.
func (s *Source) ended() {
	if s.ends++; s.ends < keepEnded+(len(s.sessions)+s.subs)/4 {
		return
	}
	s.ends = 0
	type corpse struct {
		at         int64
		name       string
		ses        *session
		filter     string
		wholeEntry bool
	}
	var dead []corpse
	for name, ses := range s.sessions {
		if ses.Gone || ses.Offline() && ses.Persistent == nil {
			dead = append(dead, corpse{at: ses.at.Unix(), name: name, ses: ses, wholeEntry: true})
			continue
		}
		for filter, h := range ses.subs {
			if h.state != inForce {
				dead = append(dead, corpse{at: h.at.Unix(), ses: ses, filter: filter})
			}
		}
	}
	slices.SortFunc(dead, func(a, b corpse) int { return cmp.Compare(b.at, a.at) })
	for _, c := range dead[min(keepEnded, len(dead)):] {
		if c.wholeEntry {
			s.subs -= len(c.ses.subs)
			delete(s.sessions, c.name)
		} else {
			s.subs--
			delete(c.ses.subs, c.filter)
		}
	}
}
