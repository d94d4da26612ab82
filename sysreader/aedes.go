package sysreader

import (
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

const aedesPast = "Aedes announces only what happens during the audit, and has no listing. Listen until the clients have reconnected, or capture its port with --sniff IFACE or --pcap FILE."

var aedes = &product{
	name:         "aedes",
	ignoresShare: true,
	advice: model.Advice{
		Subscriptions: aedesPast,
		Clients:       aedesPast,
		Refusals:      "Aedes announces a refusal as it happens, unless it closes the connection. For the rest, capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access:        "Make the application's `authorizeSubscribe` handler pass <filter:string> for the user <login:string>.",
	},
}

func init() {
	aedes.topics = aedesTopics
	register(aedes)
}

// aedesEvents reads $SYS/BROKER/new/ and $SYS/BROKER/disconnect/. No event says
// whether a session is persistent, but a clean one gives up its filters just
// after its disconnect, so a client that has left with filters has kept its session.
type aedesEvents struct {
	*Sys
	held map[string]map[string]*int // QoS by client and filter
	left map[string]bool            // clients that have disconnected
	size int
}

func aedesTopics(s *Sys) func(message) bool {
	return (&aedesEvents{Sys: s, held: map[string]map[string]*int{}, left: map[string]bool{}}).read
}

func (s *aedesEvents) read(m message) bool {
	rest, ok := strings.CutPrefix(m.topic, "$SYS/")
	if !ok || m.retained || m.payload == "" {
		return false
	}
	switch _, name, _ := strings.Cut(rest, "/"); name {
	case "new/clients":
		s.source.Arrived(m.at, m.payload, "")
		delete(s.left, m.payload)
		// Its stored filters are back, unless it asked for a clean session this time.
		for filter, qos := range s.held[m.payload] {
			s.source.MayHold(m.at, evidence.Subscription{Client: m.payload, Filter: filter, QoS: qos})
		}
	case "disconnect/clients":
		if len(s.left) == maxRemembered { // it is needed only for a moment
			clear(s.left)
		}
		s.left[m.payload] = true
		if len(s.held[m.payload]) > 0 {
			s.source.KeepsSession(m.payload)
		}
		s.source.Disconnected(m.at, m.payload)
	case "new/subscribes":
		s.subscribes(m)
	case "new/unsubscribes":
		s.unsubscribes(m)
	default:
		return false
	}
	aedes.identify(s.store, "")
	return true
}

func (s *aedesEvents) subscribes(m message) {
	var e struct {
		ClientID string
		Subs     []struct {
			Topic string
			QoS   *int
		}
	}
	if !m.event(&e) || e.ClientID == "" {
		return
	}
	for _, sub := range e.Subs {
		switch {
		case sub.Topic == "":
		case sub.QoS != nil && *sub.QoS == int(wire.Unspecified):
			s.source.Seen(m.at, e.ClientID)
			s.source.SubscribeRefused(m.at, evidence.SubscribeRefusal{Client: e.ClientID, Filter: sub.Topic, Code: new(wire.Unspecified)})
		default:
			s.source.Subscribed(m.at, evidence.Subscription{Client: e.ClientID, Filter: sub.Topic, QoS: grantedQoS(sub.QoS)})
			s.hold(e.ClientID, sub.Topic, grantedQoS(sub.QoS))
		}
	}
}

func (s *aedesEvents) hold(client, filter string, qos *int) {
	if _, ok := s.held[client][filter]; !ok {
		if s.size == maxRemembered {
			return
		}
		s.size++
	}
	if s.held[client] == nil {
		s.held[client] = map[string]*int{}
	}
	s.held[client][filter] = qos
}

func (s *aedesEvents) unsubscribes(m message) {
	var e struct {
		ClientID string
		Subs     []string
	}
	if !m.event(&e) || e.ClientID == "" {
		return
	}
	held := s.held[e.ClientID]
	s.size -= len(held)
	if s.left[e.ClientID] {
		s.source.Expired(m.at, e.ClientID)
		delete(s.left, e.ClientID)
		delete(s.held, e.ClientID)
		return
	}
	for _, filter := range e.Subs {
		s.source.Unsubscribed(m.at, e.ClientID, filter)
		delete(held, filter)
	}
	if s.size += len(held); len(held) == 0 {
		delete(s.held, e.ClientID)
	}
}
