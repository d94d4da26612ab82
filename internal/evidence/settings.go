package evidence

import (
	"reflect"
	"time"

	"mqttaudit/internal/model"
)

// Settings is what a broker's configuration is known to make true.
type Settings struct {
	Summary *model.BrokerConfig
	// Version differs after any edit. It is empty unless the settings are in force.
	Version string
	// Started is when the broker did. Nothing here holds for one that started later.
	Started time.Time
	// Witness, if set, is the log that ties them to the broker. They hold only while it is live.
	Witness *Source
	// NeverRefuses is set if the broker grants every valid filter.
	NeverRefuses bool
	// UpgradesQoS is set if it may deliver a message at a higher QoS than it was published at.
	UpgradesQoS bool
	Bridges     []Bridge
	// Rules is nil if none are known. RulesInForce is set if the broker has loaded them, and has no others.
	Rules        Rules
	RulesInForce bool
}

// Bridge is a session that the broker keeps for itself, and that no event tells of.
type Bridge struct {
	ID string
	// Filters has the QoS of each.
	Filters map[string]int
}

// LoadKind is what a log says of the broker's configuration.
type LoadKind int

// The kinds of load.
const (
	NoLoad       LoadKind = iota // the log has only just been recognised
	Startup                      // the broker has started, and has no clients yet
	Reload                       // it is reading its configuration again
	FailedReload                 // it could not, and keeps what it had
	Save                         // it has written its stored sessions to a file
)

// Load is such a statement.
type Load struct {
	Kind LoadKind
	At   time.Time // in whole seconds; zero if it is not known
	Log  *Source
	// Live is set if it has only just happened.
	Live bool
	// LogFile is the log's newest file, and ConfigFile the one that the broker named at its start, if that is in sight.
	LogFile, ConfigFile string
	// Proven is the Version under which the log was complete at a checkpoint, if it has been unbroken since.
	Proven  string
	SavedTo string
	// Plugins is all that a Startup loaded.
	Plugins []string
}

// LoadEffect is what the configuration says of a Load.
type LoadEffect struct {
	// Same is set if a Reload read what the load before it did, and Empty if a Startup restored no session.
	Same, Empty bool
	// AsProven is set if it read the Proven version.
	AsProven bool
	// Stored, if set, is the sessions that a Save wrote, or that a Startup read.
	Stored *Listing
}

// Loaded passes a log's statement on to the configuration, if one is being read.
func (s *Source) Loaded(l Load) LoadEffect {
	if s.store.OnLoad == nil {
		return LoadEffect{}
	}
	s.lock()
	l.Log, l.Live = s, s.following
	if s.watch.restored >= s.watch.unbroken {
		l.Proven = s.restoredSettings
	}
	s.unlock()
	effect := s.store.OnLoad(l)
	s.lock()
	defer s.unlock()
	if effect.Stored != nil {
		s.confirmStored(effect.Stored)
	}
	switch {
	case l.Kind != Startup:
	case effect.AsProven:
		s.shows(checkpointEvents)
	default: // this process's reloads may read another file
		s.restoredSettings = ""
	}
	return effect
}

// Configure makes a Poll source the broker's configuration, and replaces what it said before.
func (s *Source) Configure(settings Settings) {
	s.lock()
	defer s.unlock()
	st := s.store
	old := st.settings
	st.configuration, st.settings = s, settings
	st.broker.Config = settings.Summary
	if old.Started.Equal(settings.Started) && reflect.DeepEqual(old.Bridges, settings.Bridges) {
		return
	}
	for r := range s.records() { // a bridge that is no longer named may still be running
		st.touch(r.entry)
		r.epoch = 0
		for _, f := range r.filters.list {
			f.epoch = 0
		}
	}
	for _, b := range settings.Bridges {
		s.listBridge(b, instantOf(settings.Started))
	}
}

func (s *Source) listBridge(b Bridge, started instant) {
	now := instantNow()
	r := s.edit(b.ID)
	r.bridge, r.persistent = true, yes
	r.claim = claim{status: held, epoch: s.watch.epoch, began: started, at: now}
	for text, qos := range b.Filters {
		f := r.filter(text)
		f.claim = r.claim
		f.qos, f.since = new(qos), started
	}
	for _, other := range r.entry.records {
		if !other.known() {
			other.connected = nil
		}
	}
}

// isBridge reports whether the configuration names a session. A log has its disconnects, but not its connects.
func (st *Store) isBridge(name string) bool {
	return st.configuration != nil && st.configuration.find(name).known()
}

// checkSettings decides whether the settings are those of the broker that is running. It needs the proofs up to date.
func (st *Store) checkSettings() {
	if st.configuration == nil {
		return
	}
	witness := st.settings.Witness
	st.configuration.listing.current = st.started <= instantOf(st.settings.Started) && (witness == nil || witness.proof.live)
}

// neverRefuses goes by the configuration, unless some source has seen that it is wrong.
func (st *Store) neverRefuses() bool {
	for _, s := range st.sources {
		if len(s.refusals.subscribes) > 0 {
			return false
		}
	}
	return st.settings.NeverRefuses
}

// UpgradesQoS reports whether the QoS that a message arrives at may be higher than its publisher's.
func (st *Store) UpgradesQoS() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.settings.UpgradesQoS
}

// Started is when the broker did, by its uptime, or the zero time.
func (st *Store) Started() time.Time {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.started == 0 {
		return time.Time{}
	}
	return st.started.add(uptimeSlack).time()
}

// StartedEmpty states that the broker has just started with no session but its bridges. That is a baseline.
func (s *Source) StartedEmpty() {
	s.lock()
	defer s.unlock()
	s.watch.empty = s.watch.epoch
	for r := range s.records() {
		if r.status != ended {
			s.store.touch(r.entry)
			r.end(r.at)
		}
	}
}
