package evidence

import (
	"maps"
	"slices"
	"time"

	"mqttaudit/internal/model"
)

// Socket is a connection that is open on one of the broker's listeners.
type Socket struct {
	// Name is its peer's canonical address, unless another open connection has that too.
	Name string
	// Port is its listener's.
	Port uint16
	// Cookie tells it from an earlier connection of that name.
	Cookie uint64
	// OpenedAfter is the latest reading that lacked it; zero if it is older than them all.
	OpenedAfter time.Time
	// IsClient is set if its bytes show that it has logged in, and is no health check.
	IsClient bool
	Counters model.Socket
}

// socket is a Socket, with what has been worked out about it. It is no record: it
// adds to what the other sources say of a client, but vouches for nothing.
type socket struct {
	Socket
	opened, read instant // the first and the latest reading that had it
	since        instant // when it connected, roughly; zero if that was before any run
	// owner is the client that it was joined to at the last merge. Without one, strayed is since when.
	owner   *entry
	strayed instant
	// recalled is the record of its client that an earlier run left, if there is one.
	recalled *record

	inferences     []Inference
	inferredAt     instant // since when they are known to have held
	inferredBy     *Source
	publishes      []model.Published
	explained      *float64
	publishesNamed bool
	carried        map[string]Carried // by filter
	carriedFrom    instant
}

// socketTable is the open connections, from the one source that reads them.
type socketTable struct {
	source *Source
	memory *Source // the one that recalls, if any has
	byName map[string]*socket
	read   instant
	// shown is the clients whose views have something from the table.
	shown []*entry
	// left is the clients whose connections have closed, until their own evidence says so.
	left map[*entry]departure
}

type departure struct {
	address string
	at      instant
}

// ReadSockets states every connection that is open at a time, but the auditor's own.
// From then on, what this source infers is about those connections, and ends with them.
func (s *Source) ReadSockets(at time.Time, open []Socket) {
	s.lock()
	defer s.unlock()
	t := &s.store.clients.sockets
	if t.source == nil {
		*t = socketTable{source: s, byName: map[string]*socket{}, left: map[*entry]departure{}}
	}
	t.read = instantOf(at)
	s.extendTo(t.read)
	var closed []*socket
	for _, o := range open {
		k := t.byName[o.Name]
		if k != nil && k.Cookie != o.Cookie {
			closed, k = append(closed, k), nil
		}
		if k == nil {
			k = &socket{opened: t.read, strayed: t.read, since: instantOf(o.OpenedAfter)}
			t.byName[o.Name] = k
			s.store.changes++
		}
		k.Socket, k.read = o, t.read
	}
	for name, k := range t.byName {
		if k.read != t.read {
			closed = append(closed, k)
			delete(t.byName, name)
		}
	}
	for _, k := range closed {
		if k.owner != nil {
			t.left[k.owner] = departure{k.Name, t.read}
		}
	}
	t.forget(closed)
}

// forget ends what was recalled of some connections.
func (t *socketTable) forget(sockets []*socket) {
	var recalled []leftover
	for _, k := range sockets {
		t.source.store.changes++
		if k.recalled != nil {
			recalled = append(recalled, leftover{record: k.recalled})
		}
	}
	if recalled != nil {
		t.memory.forget(recalled)
	}
}

// LoseSockets states that the connections can no longer be read, so that nothing is known of them.
func (s *Source) LoseSockets() {
	s.lock()
	defer s.unlock()
	t := &s.store.clients.sockets
	t.forget(slices.Collect(maps.Values(t.byName)))
	clear(t.byName)
}

func (s *Source) readsSockets() bool { return s.store.clients.sockets.source == s }

// socketOf finds the open connection of a client that is named by address or by ID, or nil.
func (st *Store) socketOf(name string) *socket {
	if k := st.clients.sockets.byName[name]; k != nil {
		return k
	}
	if e := st.clients.byName[name]; e != nil && e.view != nil && e.view.socket != nil {
		return e.view.socket
	}
	return st.clients.sockets.byName[CanonicalAddress(name)]
}

// inferOnSocket replaces the filters that are inferred for an open connection.
func (st *Store) inferOnSocket(name string, since instant, inferences []Inference) {
	k := st.socketOf(name)
	if k == nil {
		return
	}
	k.inferences, k.inferredBy = slices.Clone(inferences), st.clients.sockets.source
	k.inferredAt = earliest(k.inferredAt, since)
	st.changes++
}

// Explained states the share of a connection's bytes that its filters account for.
// The client is named by address or by ID.
func (s *Source) Explained(name string, share float64) {
	s.lock()
	defer s.unlock()
	if k := s.store.socketOf(name); k != nil {
		k.explained = &share
	}
}

// PublishesNamed states whether a connection's Publishes account for all that it sent.
func (s *Source) PublishesNamed(name string, all bool) {
	s.lock()
	defer s.unlock()
	if k := s.store.socketOf(name); k != nil {
		k.publishesNamed = all
	}
}

// Publishes replaces the branches that a client is known to publish to. It is named by address or by ID.
func (s *Source) Publishes(name string, branches []model.Published) {
	s.lock()
	defer s.unlock()
	if !s.readsSockets() {
		s.edit(name).more().publishes = slices.Clone(branches)
	} else if k := s.store.socketOf(name); k != nil {
		k.publishes = slices.Clone(branches)
	}
}

// OwnAddresses lists the local addresses of the auditor's open connections, in canonical form.
func (st *Store) OwnAddresses() (addresses []string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.probe == nil {
		return nil
	}
	for r := range st.probe.records() {
		if r.online() && r.address != "" {
			addresses = append(addresses, CanonicalAddress(r.address))
		}
	}
	return addresses
}
