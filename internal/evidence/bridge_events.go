package evidence

import (
	"strings"
	"time"

	"mqttaudit/internal/model"
)

// BridgeSetup is a bridge that the broker's configuration has it open.
type BridgeSetup struct {
	model.Bridge
	// StateID is the ID under which it announces its state; empty if it does not.
	StateID string
	// IDsGuessed is set if the IDs start with a host's name, which may not be the broker's.
	IDsGuessed bool
}

// BridgeEvent is what a log says of a bridge.
type BridgeEvent int

// The first three are of a bridge that the broker opens, by its name. The others are of a session, by its ID.
const (
	BridgeResolving  BridgeEvent = iota // it is looking up the other broker
	BridgeDialling                      // no line says that this has worked
	BridgeDialFailed                    // it did not get in
	BridgeJoined                        // another broker's has connected
	BridgeLeft                          // that has ended; for any other client it is ignored
)

// bridgeWord is the latest that a source has said of a bridge.
type bridgeWord struct {
	source *Source
	event  BridgeEvent
	at     instant
	line   string
	// order tells apart the events of one second.
	order uint64
}

// bridgeState is what a state topic says.
type bridgeState struct {
	up bool
	// changed is when it was seen to; zero if it has been so from the start.
	changed instant
	line    string
}

// bridgeLog is the evidence of bridges, which outlasts their sessions.
type bridgeLog struct {
	setups   []BridgeSetup
	dials    map[string]bridgeWord // by name
	incoming map[string]bridgeWord // by ID
	// closed is the ends of the broker's own sessions, by ID, and stateIDs what each would announce itself as.
	closed   map[string]bridgeWord
	stateIDs map[string]string
	states   map[string]bridgeState
	// opened is the IDs of the broker's own sessions whose filters a log has shown.
	opened map[string]bool
	events uint64
}

// keepBridge sets an entry of a map that has at most MaxBridges.
func keepBridge[T any](s *Source, in *map[string]T, key string, value T) {
	if *in == nil {
		*in = map[string]T{}
	}
	if _, known := (*in)[key]; known || len(*in) < model.MaxBridges {
		(*in)[strings.Clone(key)] = value
		return
	}
	s.setGap(model.Gap{Code: model.LimitReached, Subject: "bridges", Cause: "10,000 bridges"})
}

// DefineBridges replaces the bridges that the configuration has.
func (st *Store) DefineBridges(setups []BridgeSetup) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.bridges.setups = setups
}

func (s *Source) bridgeWord(stamp time.Time, event BridgeEvent, line string) bridgeWord {
	s.store.bridges.events++
	return bridgeWord{source: s, event: event, at: s.date(stamp), line: strings.Clone(line), order: s.store.bridges.events}
}

// BridgeLogged states what a log line says of a bridge.
func (s *Source) BridgeLogged(stamp time.Time, event BridgeEvent, name, line string) {
	s.lock()
	defer s.unlock()
	log := &s.store.bridges
	_, isIncoming := log.incoming[name]
	switch {
	case event < BridgeJoined:
		keepBridge(s, &log.dials, name, s.bridgeWord(stamp, event, line))
	case event == BridgeJoined, isIncoming:
		keepBridge(s, &log.incoming, name, s.bridgeWord(stamp, event, line))
	case s.store.isBridge(name), log.opened[name]:
		keepBridge(s, &log.closed, name, s.bridgeWord(stamp, event, line))
	}
}

// BridgeSubscribed states that a bridge which the broker opens holds a filter. It does so before it connects.
func (s *Source) BridgeSubscribed(stamp time.Time, id, filter string) {
	s.lock()
	defer s.unlock()
	at := s.date(stamp)
	if s.store.isBridge(id) { // the configuration says more
		return
	}
	keepBridge(s, &s.store.bridges.opened, id, true)
	s.subscribe(at, Subscription{Client: id, Filter: filter})
	r := s.edit(id)
	r.bridge, r.persistent, r.connected = true, yes, nil
}

// OwnBridgeLeft states that a connection ended whose ID is like that of a bridge which the broker opens.
func (s *Source) OwnBridgeLeft(stamp time.Time, id, stateID, line string) {
	s.lock()
	defer s.unlock()
	log := &s.store.bridges
	keepBridge(s, &log.closed, id, s.bridgeWord(stamp, BridgeLeft, line))
	keepBridge(s, &log.stateIDs, id, strings.Clone(stateID))
}

// BridgesRestarted states that the broker has started, and so opens only the bridges that it names from now on.
func (s *Source) BridgesRestarted(stamp time.Time, line string) {
	s.lock()
	defer s.unlock()
	log := &s.store.bridges
	log.dials, log.closed, log.stateIDs = nil, nil, nil
	for id, word := range log.incoming {
		if word.event == BridgeJoined {
			log.incoming[id] = s.bridgeWord(stamp, BridgeLeft, line)
		}
	}
}

// BridgeAnnounced states what a bridge's state topic says. Up is nil if that is no state.
func (s *Source) BridgeAnnounced(at time.Time, id string, up *bool, line string) {
	s.lock()
	defer s.unlock()
	log := &s.store.bridges
	if up == nil {
		delete(log.states, id)
		return
	}
	state, known := log.states[id]
	if known && state.up != *up {
		state.changed = instantOf(at)
	}
	state.up, state.line = *up, line
	keepBridge(s, &log.states, id, state)
}
