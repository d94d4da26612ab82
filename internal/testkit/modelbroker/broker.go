// Package modelbroker is Mosquitto 2.0's sessions as a model: random steps, the
// truth that they lead to, and the lines that they log.
package modelbroker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// LogTypes is a set of Mosquitto's log types. Its information lines are always on.
type LogTypes int

// The log types.
const (
	Information LogTypes = 0
	Notices     LogTypes = 1 << iota
	Subscribes
	Unsubscribes
	Debug

	AllTypes = Notices | Subscribes | Unsubscribes | Debug
)

// Forbidden is the one filter that the broker refuses.
const Forbidden = "secret/#"

// Login is how a client connects.
type Login struct {
	V5, Clean bool
	// Keeps is set if the session outlives the connection. Before MQTT 5, that is the opposite of Clean.
	Keeps bool
}

type session struct {
	Login
	online  bool
	filters map[string]bool
	refused map[string]bool // on this connection
}

// Broker is the truth.
type Broker struct {
	connects int // each comes from a port of its own

	Types       LogTypes
	Persistence bool
	// Log gets each line of the types that are on.
	Log func(LogTypes, string)

	sessions, saved map[string]*session
}

func (b *Broker) log(kind LogTypes, format string, args ...any) {
	if b.Types&kind == kind && b.Log != nil {
		b.Log(kind, fmt.Sprintf(format, args...))
	}
}

// Start restores what was saved, if anything.
func (b *Broker) Start() {
	b.sessions = stored(b.saved)
	b.log(Information, "mosquitto version 2.0.11 starting")
	b.log(Information, "Config loaded from mosquitto.conf.")
	b.log(Information, "mosquitto version 2.0.11 running")
}

// Save writes the database.
func (b *Broker) Save() {
	if b.Persistence {
		b.saved = stored(b.sessions)
	}
}

// stored copies what the database keeps: no clean session, and no shared subscription.
func stored(sessions map[string]*session) map[string]*session {
	kept := map[string]*session{}
	for id, s := range sessions {
		if !s.Clean {
			kept[id] = &session{Login: s.Login, filters: maps.Clone(s.filters)}
			maps.DeleteFunc(kept[id].filters, func(filter string, _ bool) bool { return isShared(filter) })
		}
	}
	return kept
}

func isShared(filter string) bool { return strings.HasPrefix(filter, "$share/") }

// Stop shuts down. A crash is a Start without it.
func (b *Broker) Stop() {
	b.log(Information, "mosquitto version 2.0.11 terminating")
	b.Save()
}

// Reload changes the log types.
func (b *Broker) Reload(types LogTypes) {
	b.log(Information, "Reloading config.")
	b.Types = types
}

// Connect takes the session over if it is in use.
func (b *Broker) Connect(id string, l Login) {
	s := &session{Login: l, online: true, filters: map[string]bool{}, refused: map[string]bool{}}
	old, present := b.sessions[id], 0
	if old != nil && old.Keeps && !l.Clean {
		s.filters, present = old.filters, 1
	}
	b.sessions[id] = s
	version, clean := 2, 0
	if l.V5 {
		version = 5
	}
	if l.Clean {
		clean = 1
	}
	b.connects++
	b.log(Notices, "New client connected from 10.0.0.1:%d as %s (p%d, c%d, k60).", 5000+b.connects, id, version, clean)
	b.log(Debug, "Sending CONNACK to %s (%d, 0)", id, present)
}

// Disconnect ends a connection.
func (b *Broker) Disconnect(id string) {
	b.sessions[id].online = false
	if !b.sessions[id].Keeps {
		delete(b.sessions, id)
	}
	b.log(Notices, "Client %s disconnected.", id)
}

// Expire discards a stored session.
func (b *Broker) Expire(id string) {
	delete(b.sessions, id)
	b.log(Notices, "Expiring client %s due to timeout.", id)
}

// Subscribe asks for a filter at QoS 0.
func (b *Broker) Subscribe(id, filter string) {
	b.log(Debug, "Received SUBSCRIBE from %s", id)
	b.log(Debug, "\t%s (QoS 0)", filter)
	if filter == Forbidden {
		b.sessions[id].refused[filter] = true
	} else {
		b.sessions[id].filters[filter] = true
		b.log(Subscribes, "%s 0 %s", id, filter)
	}
	b.log(Debug, "Sending SUBACK to %s", id)
}

// Unsubscribe gives a filter up.
func (b *Broker) Unsubscribe(id, filter string) {
	delete(b.sessions[id].filters, filter)
	b.log(Unsubscribes, "%s %s", id, filter)
}

// Online reports whether a client is connected.
func (b *Broker) Online(id string) bool { return b.sessions[id] != nil && b.sessions[id].online }

// Counts is what $SYS says.
func (b *Broker) Counts() (sessions, plain, shared int) {
	for _, s := range b.sessions {
		for filter := range s.filters {
			if isShared(filter) {
				shared++
			} else {
				plain++
			}
		}
	}
	return len(b.sessions), plain, shared
}

// Filters lists what a client holds.
func (b *Broker) Filters(id string) []string {
	if b.sessions[id] == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(b.sessions[id].filters))
}
