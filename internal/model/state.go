package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// Raw $SYS values are kept up to these limits.
const (
	maxSysTopics = 2000
	maxSysValue  = 200
)

// State is everything known about one broker. It is safe for concurrent use.
type State struct {
	mu       sync.Mutex // taken after a Source's, never before
	sources  []*Source
	broker   Broker
	branches []Branch
	counts   counts
	gaps     []Gap
}

// NewState returns a State with no evidence.
func NewState() *State {
	return &State{broker: Broker{Sys: map[string]string{}, Advice: Advice{
		Subscriptions: "Pass the broker's admin API with --api URL, or a capture of its port with --pcap FILE or --sniff IFACE.",
		Clients:       "Pass the broker's admin API with --api URL, or its log with --log FILE.",
		Refusals:      "Pass a capture in which the clients connect with --pcap FILE or --sniff IFACE, or the broker's log with --log FILE.",
		Access:        "Give the login the right to subscribe to this filter in the broker's access rules, or subscribe to one that it may read.",
	}}}
}

// Source adds a source, under the name that findings will give as evidence.
func (st *State) Source(name string, kind Kind) *Source {
	st.mu.Lock()
	defer st.mu.Unlock()
	s := &Source{name: name, kind: kind, state: st, sightLog: sightLog{epoch: 1}, sessions: map[string]*session{}, refusals: map[key]*SubscribeRefusal{}, denials: map[Denial]*Denial{}}
	st.sources = append(st.sources, s)
	return s
}

// Broker lets a source describe the broker.
func (st *State) Broker(describe func(*Broker)) {
	st.mu.Lock()
	defer st.mu.Unlock()
	describe(&st.broker)
}

// Sys records a raw $SYS value.
func (st *State) Sys(name, value string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if _, known := st.broker.Sys[name]; len(value) <= maxSysValue && (known || len(st.broker.Sys) < maxSysTopics) {
		st.broker.Sys[name] = value
	}
}

// Branch records whether a filter's traffic is measured.
func (st *State) Branch(b Branch) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if i := slices.IndexFunc(st.branches, func(old Branch) bool { return old.Filter == b.Filter }); i >= 0 {
		st.branches[i] = b
	} else {
		st.branches = append(st.branches, b)
	}
}

// Gap records something that could not be seen. It replaces a gap of the same
// kind and source, and withdraws it if it has no detail.
func (st *State) Gap(g Gap) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.gaps = slices.DeleteFunc(st.gaps, func(old Gap) bool { return old.Kind == g.Kind && old.Source == g.Source })
	if g.Detail != "" {
		st.gaps = append(st.gaps, g)
	}
}

func (st *State) allSources() []*Source {
	st.mu.Lock()
	defer st.mu.Unlock()
	return slices.Clone(st.sources)
}

// Changes grows whenever a client or subscription may have changed.
func (st *State) Changes() (n uint64) {
	for _, s := range st.allSources() {
		s.mu.Lock()
		n += s.changes
		s.mu.Unlock()
	}
	return n
}

// Period is the time that the sources cover, for an audit of files alone.
func (st *State) Period() (from, through time.Time) {
	for _, s := range st.allSources() {
		s.mu.Lock()
		if from.IsZero() || !s.from.IsZero() && s.from.Before(from) {
			from = s.from
		}
		if s.through.After(through) {
			through = s.through
		}
		s.mu.Unlock()
	}
	return from, through
}

// Snapshot merges the sources. It has no traffic figures until Measure adds them.
func (st *State) Snapshot(start, now time.Time) *Snapshot {
	sources := st.allSources()
	for _, s := range sources {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	st.mu.Lock()
	snap := &Snapshot{Start: start, End: now, Broker: st.broker, Branches: append([]Branch{}, st.branches...), Topics: []rates.Topic{}}
	snap.Broker.Sys, snap.Coverage.Gaps = maps.Clone(st.broker.Sys), append([]Gap{}, st.gaps...)
	counts := st.counts.clone()
	st.mu.Unlock()

	m := merger{sources: sources, start: start, now: now, countedAt: cmp.Or(counts.at, start)}
	m.run()
	m.dropDisproved(&counts)
	snap.Broker.Counters, snap.backlogs = counts.values, counts.backlogs
	snap.Clients, snap.Subscriptions, snap.Refusals = m.clients, m.subs, m.refusals
	snap.Denials = m.denials()
	snap.cover(&m, &counts)
	return snap
}

// Paths lists the filters in force, without their share prefixes.
func (s *Snapshot) Paths() []string {
	paths := make([]string, len(s.Subscriptions))
	for i := range s.Subscriptions {
		paths[i] = topic.Path(s.Subscriptions[i].Filter)
	}
	return paths
}

func (s *Snapshot) sortSubscriptions() {
	slices.SortFunc(s.Subscriptions, func(a, b Subscription) int {
		if a.Value() != b.Value() {
			return cmp.Compare(b.Value(), a.Value())
		}
		return cmp.Or(strings.Compare(a.Client, b.Client), strings.Compare(a.Filter, b.Filter))
	})
}
