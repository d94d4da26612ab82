package awsiot

import (
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// topicReader reads lifecycle events, which may repeat or come out of order.
type topicReader struct {
	*broker.Listener
	latest map[eventSubject]int64 // timestamps
}

// eventSubject is a client's filter, or else its connects or its disconnects.
type eventSubject struct {
	client, filter string
	left           bool
}

func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return (&topicReader{Listener: s, latest: map[eventSubject]int64{}}).read
}

func (s *topicReader) read(m broker.Message) bool {
	if !strings.HasPrefix(m.Topic, "$aws/events/") {
		return false
	}
	var e struct {
		ClientID, EventType, IPAddress, DisconnectReason string
		Timestamp                                        int64
		Topics                                           []string
	}
	if !m.DecodeEvent(&e) || e.ClientID == "" {
		return true
	}
	identity.Identify(s.Store, "")
	came := eventSubject{client: e.ClientID}
	left := eventSubject{client: e.ClientID, left: true}
	switch {
	case e.EventType == "connected":
		if s.isNews(came, e.Timestamp) && e.Timestamp >= s.latest[left] {
			s.Source.Arrived(m.At, e.ClientID, e.IPAddress)
		}
	case e.EventType == "disconnected":
		// A replaced connection's client is still there.
		if e.DisconnectReason != "DUPLICATE_CLIENTID" && s.isNews(left, e.Timestamp) && e.Timestamp >= s.latest[came] {
			s.Source.Disconnected(m.At, e.ClientID)
		}
	case e.Timestamp >= s.latest[left]: // a late event must not bring back a client that has left
		for _, filter := range e.Topics {
			switch {
			case filter == "" || !s.isNews(eventSubject{client: e.ClientID, filter: filter}, e.Timestamp):
			case e.EventType == "subscribed":
				s.Source.Subscribed(m.At, evidence.Subscription{Client: e.ClientID, Filter: filter})
			case e.EventType == "unsubscribed":
				s.Source.Unsubscribed(m.At, e.ClientID, filter)
			}
		}
	}
	return true
}

// isNews reports whether an event is the latest on its subject, and notes it.
func (s *topicReader) isNews(subject eventSubject, timestamp int64) bool {
	if timestamp <= s.latest[subject] {
		return false
	}
	if len(s.latest) >= broker.MaxRemembered { // events are only ever a little late
		clear(s.latest)
	}
	s.latest[subject] = timestamp
	return true
}
