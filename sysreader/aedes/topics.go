package aedes

import (
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/wire"
	"mqttaudit/sysreader/broker"
)

// topicReader reads $SYS/BROKER/new/ and $SYS/BROKER/disconnect/. No event says
// whether a session is persistent, but a clean one gives up its filters just
// after its disconnect, so a client that has left with filters has kept its session.
type topicReader struct {
	*broker.Listener
	held map[string]map[string]*int // QoS by client and filter
	left map[string]bool            // clients that have disconnected
	size int                        // filters in held
}

func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return (&topicReader{Listener: s, held: map[string]map[string]*int{}, left: map[string]bool{}}).read
}

func (s *topicReader) read(m broker.Message) bool {
	rest, ok := strings.CutPrefix(m.Topic, "$SYS/")
	if !ok || m.Retained || m.Payload == "" {
		return false
	}
	switch _, name, _ := strings.Cut(rest, "/"); name {
	case "new/clients":
		s.Source.Arrived(m.At, m.Payload, "")
		s.HidesTakeovers()
		delete(s.left, m.Payload)
		// Its stored filters are back, unless it asked for a clean session this time.
		held := s.held[m.Payload]
		for _, filter := range slices.Sorted(maps.Keys(held)) {
			s.Source.MayHold(m.At, evidence.Subscription{Client: m.Payload, Filter: filter, QoS: held[filter]})
		}
	case "disconnect/clients":
		if len(s.left) == broker.MaxRemembered { // it is needed only for a moment
			clear(s.left)
		}
		s.left[m.Payload] = true
		if len(s.held[m.Payload]) > 0 {
			s.Source.KeepsSession(m.Payload)
		}
		s.Source.Disconnected(m.At, m.Payload)
	case "new/subscribes":
		s.subscribes(m)
	case "new/unsubscribes":
		s.unsubscribes(m)
	default:
		return false
	}
	identity.Identify(s.Store, "")
	return true
}

func (s *topicReader) subscribes(m broker.Message) {
	var e struct {
		ClientID string
		Subs     []struct {
			Topic string
			QoS   *int
		}
	}
	if !m.DecodeEvent(&e) || e.ClientID == "" {
		return
	}
	for _, sub := range e.Subs {
		switch {
		case sub.Topic == "":
		case sub.QoS != nil && *sub.QoS == int(wire.Unspecified):
			s.Source.Seen(m.At, e.ClientID)
			s.Source.SubscribeRefused(m.At, evidence.SubscribeRefusal{Client: e.ClientID, Filter: sub.Topic, Code: new(wire.Unspecified)})
		default:
			s.Source.Subscribed(m.At, evidence.Subscription{Client: e.ClientID, Filter: sub.Topic, QoS: broker.GrantedQoS(sub.QoS)})
			s.hold(e.ClientID, sub.Topic, broker.GrantedQoS(sub.QoS))
		}
	}
}

func (s *topicReader) hold(client, filter string, qos *int) {
	if _, ok := s.held[client][filter]; !ok {
		if s.size == broker.MaxRemembered {
			return
		}
		s.size++
	}
	if s.held[client] == nil {
		s.held[client] = map[string]*int{}
	}
	s.held[client][filter] = qos
}

func (s *topicReader) unsubscribes(m broker.Message) {
	var e struct {
		ClientID string
		Subs     []string
	}
	if !m.DecodeEvent(&e) || e.ClientID == "" {
		return
	}
	held := s.held[e.ClientID]
	s.size -= len(held)
	if s.left[e.ClientID] {
		s.Source.Expired(m.At, e.ClientID)
		delete(s.left, e.ClientID)
		delete(s.held, e.ClientID)
		return
	}
	for _, filter := range e.Subs {
		s.Source.Unsubscribed(m.At, e.ClientID, filter)
		delete(held, filter)
	}
	s.size += len(held)
	if len(held) == 0 {
		delete(s.held, e.ClientID)
	}
}
