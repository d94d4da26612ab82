package sysreader

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func init() {
	register(&product{topics: func(s *Sys) func(message) bool {
		return (&connectionStates{Sys: s, seen: map[string]bool{}}).read
	}})
}

// maxClaims caps the names kept from retained states.
const maxClaims = 10_000

// connectionStates reads $SYS/broker/connection/ID/state, which ConnectMQ sets
// for its clients and Mosquitto's bridges set on both of their brokers.
//
// A retained state may be years old. On Mosquitto any client may write one, and
// the ID may be the other broker's client. Such a claim is named in a gap: as a
// client it would raise findings, and take an unseen client's place in the count.
type connectionStates struct {
	*Sys
	claims []string
	seen   map[string]bool // clients recorded from here
}

func (s *connectionStates) read(m message) bool {
	rest, isConnection := strings.CutPrefix(m.topic, "$SYS/broker/connection/")
	id, isState := strings.CutSuffix(rest, "/state")
	if !isConnection || !isState || id == "" {
		return false
	}
	product := s.store.Product() // ConnectMQ does not name itself; on a known product this is a bridge's word
	up := slices.Contains([]string{"1", "true", "online", "connected"}, strings.ToLower(m.payload))

	s.claims = slices.DeleteFunc(s.claims, func(claim string) bool { return claim == id })
	switch {
	case up && !m.retained && product == "" && len(s.seen) < maxRemembered:
		s.seen[id] = true
		s.source.Arrived(m.at, id, "")
	case up && len(s.claims) < maxClaims:
		s.claims = append(s.claims, id)
	case !up && s.seen[id]:
		delete(s.seen, id)
		s.source.Disconnected(m.at, id)
	}
	s.source.Withdraw(model.SourceOmits, "")
	if len(s.claims) > 0 {
		s.source.Gap(model.Gap{
			Source: "$SYS/broker/connection", Code: model.SourceOmits,
			Cause: "marked as connected: " + show.List(s.claims, 10) + ". These marks may be stale or another broker's, so they are not counted as clients.",
		})
	}
	return false
}
