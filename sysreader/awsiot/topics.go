package awsiot

import (
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// restartAfter tells a version that has started again from a late event. AWS starts at 0 once a
// client has been away for about an hour, and its timestamps may be two minutes out.
const restartAfter = 10 * time.Minute

// event is a lifecycle event. They may repeat, or come out of order.
type event struct {
	ClientID, EventType, IPAddress, DisconnectReason string
	SessionIdentifier                                string
	Timestamp                                        int64
	// VersionNumber rises with each connection of a client. Only connects and disconnects have it.
	VersionNumber int64
	Topics        []string
}

// after reports whether a connect or disconnect happened after another.
func (e *event) after(other *event) bool {
	if apart := e.Timestamp - other.Timestamp; max(apart, -apart) > restartAfter.Milliseconds() {
		return apart > 0
	}
	if e.VersionNumber != other.VersionNumber {
		return e.VersionNumber > other.VersionNumber
	}
	return e.EventType == "disconnected" && other.EventType == "connected"
}

// ended reports whether a disconnect ended the connection that subscribed or unsubscribed.
func (e *event) ended(change *event) bool {
	// A persistent session may keep its identifier from one connection to the next, so that alone will not do.
	sameSession := change.SessionIdentifier == e.SessionIdentifier
	return e.EventType == "disconnected" && sameSession && change.Timestamp < e.Timestamp
}

type topicReader struct {
	*broker.Listener
	presence map[string]*event // each client's latest connect or disconnect
	changed  map[holding]int64 // timestamps
	evicted  map[connection]bool
}

type connection struct {
	client  string
	version int64
}

type holding struct{ client, filter string }

func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return (&topicReader{Listener: s, presence: map[string]*event{}, changed: map[holding]int64{}, evicted: map[connection]bool{}}).read
}

func (s *topicReader) read(m broker.Message) bool {
	if !strings.HasPrefix(m.Topic, "$aws/events/") {
		return false
	}
	e := new(event)
	if !m.DecodeEvent(e) || e.ClientID == "" {
		return true
	}
	identity.Identify(s.Store, "")
	if len(s.presence)+len(s.changed)+len(s.evicted) >= broker.MaxRemembered { // events are only ever a little late
		clear(s.presence)
		clear(s.changed)
		clear(s.evicted)
	}
	switch e.EventType {
	case "connected", "disconnected":
		s.readPresence(m.At, e)
	case "subscribed", "unsubscribed":
		s.readChange(m.At, e)
	}
	return true
}

func (s *topicReader) readPresence(at time.Time, e *event) {
	if e.DisconnectReason == "DUPLICATE_CLIENTID" { // the connection that replaced it is still there
		latest := s.presence[e.ClientID]
		hasLeft := latest != nil && latest.EventType == "disconnected" && latest.after(e)
		if c := (connection{e.ClientID, e.VersionNumber}); !s.evicted[c] && !hasLeft {
			s.evicted[c] = true
			s.Source.TakenOver(at, e.ClientID)
		}
		return
	}
	if latest := s.presence[e.ClientID]; latest != nil && !e.after(latest) {
		return
	}
	if e.EventType == "connected" {
		s.Source.Arrived(at, e.ClientID, e.IPAddress)
	} else {
		s.Source.Disconnected(at, e.ClientID)
	}
	s.presence[e.ClientID] = e
}

func (s *topicReader) readChange(at time.Time, e *event) {
	if latest := s.presence[e.ClientID]; latest != nil && latest.ended(e) { // a late event must not bring the client back
		return
	}
	for _, filter := range e.Topics {
		h := holding{e.ClientID, filter}
		if filter == "" || e.Timestamp <= s.changed[h] {
			continue
		}
		s.changed[h] = e.Timestamp
		if e.EventType == "subscribed" {
			s.Source.Subscribed(at, evidence.Subscription{Client: e.ClientID, Filter: filter})
		} else {
			s.Source.Unsubscribed(at, e.ClientID, filter)
		}
	}
}
