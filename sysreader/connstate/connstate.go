// Package connstate reads the connection states that several products, and bridges, publish on $SYS.
package connstate

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader/broker"
)

// Product has no name, as these topics do not tell which broker it is.
var Product = &broker.Product{Topics: newTopicReader}

func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return (&topicReader{Listener: s, seen: map[string]bool{}}).read
}

// maxClaims caps the names kept from retained states.
const maxClaims = 10_000

// topicReader reads $SYS/broker/connection/ID/state, which ConnectMQ sets
// for its clients and Mosquitto's bridges set on both of their brokers.
//
// A retained state may be years old. On Mosquitto any client may write one, and
// the ID may be the other broker's client. Such a claim is named in a gap: as a
// client it would raise findings, and take an unseen client's place in the count.
type topicReader struct {
	*broker.Listener
	claims []string
	seen   map[string]bool // clients recorded from here
	hasGap bool            // for takeovers
}

func (s *topicReader) read(m broker.Message) bool {
	if len(s.claims) > 0 && s.Store.Product() != "" { // they are listed as bridges
		s.claims = nil
		s.Source.Withdraw(model.SourceOmits, "")
	}
	if s.hasGap && s.Store.Product() != "" {
		s.hasGap = false
		s.Source.Withdraw(model.SourceOmits, broker.Takeovers)
	}
	id := broker.StateID(m.Topic)
	if id == "" {
		return false
	}
	product := s.Store.Product() // ConnectMQ does not name itself; on a known product this is a bridge's word
	up := slices.Contains([]string{"1", "true", "online", "connected"}, strings.ToLower(m.Payload))
	s.announce(id, m)

	s.claims = slices.DeleteFunc(s.claims, func(claim string) bool { return claim == id })
	switch {
	case up && !m.Retained && product == "" && len(s.seen) < broker.MaxRemembered:
		s.seen[id] = true
		s.Source.Arrived(m.At, id, "")
		s.HidesTakeovers()
		s.hasGap = true
	case up && product == "" && len(s.claims) < maxClaims:
		s.claims = append(s.claims, id)
	case !up && s.seen[id]:
		delete(s.seen, id)
		s.Source.Disconnected(m.At, id)
	}
	s.Source.Withdraw(model.SourceOmits, "")
	if len(s.claims) > 0 {
		s.Source.Gap(model.Gap{
			Source: "$SYS/broker/connection", Code: model.SourceOmits,
			Cause: "marked as connected: " + show.List(s.claims, 10) +
				". These marks may be stale or another broker's, so they are not counted as clients.",
		})
	}
	return false
}

// announce passes on a bridge's state, which is 1 or 0.
func (s *topicReader) announce(id string, m broker.Message) {
	var up *bool
	if m.Payload == "1" || m.Payload == "0" {
		up = new(m.Payload == "1")
	}
	s.Source.BridgeAnnounced(m.At, id, up, m.Topic+" is "+m.Payload)
}
