package sysreader

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

// Sys reads the topics on which a broker describes itself. One goroutine at a time may use it.
type Sys struct {
	// Received reports how many messages the auditor has had, and how many it counted.
	Received func() (all, counted uint64)
	// SharesConnection reports whether the branches' traffic comes on the same connection.
	SharesConnection func() bool

	store   *evidence.Store
	source  *evidence.Source
	readers []func(message) bool
	lostAt  time.Time // when the connection last ended
}

// message is a PUBLISH on one of those topics.
type message struct {
	topic, payload string
	retained       bool
	at             time.Time
}

// SysFilters returns the filters on which the broker at a host describes itself.
func SysFilters(host string) []string {
	for _, p := range products {
		if p.filters != nil {
			if filters := p.filters(host); filters != nil {
				return filters
			}
		}
	}
	return []string{"$SYS/#"}
}

// NewSys returns a reader that knows every product.
func NewSys(store *evidence.Store) *Sys {
	s := &Sys{
		store: store, source: store.Source("$SYS", evidence.Stream),
		Received:         func() (uint64, uint64) { return 0, 0 },
		SharesConnection: func() bool { return false },
	}
	for _, p := range products {
		if p.topics != nil {
			s.readers = append(s.readers, p.topics(s))
		}
	}
	return s
}

// Listening says that messages flow from now on, or no longer do.
func (s *Sys) Listening(on bool) {
	if on {
		s.source.Follow(0)
		return
	}
	s.lostAt = time.Now()
	s.source.Interrupted()
}

// Message reads one message. What no product claims is kept as a raw value.
func (s *Sys) Message(p *wire.Publish) {
	if len(p.Payload) < int(p.PayloadLen) {
		return
	}
	m := message{string(p.Topic), string(p.Payload), p.Retain, time.Now()}
	for _, read := range s.readers {
		if read(m) {
			return
		}
	}
	s.keep(m)
}

// keep records a raw value. Clients can write to some of these topics, and JSON
// may hold anything, so only short plain values are kept.
func (s *Sys) keep(m message) {
	if !strings.HasPrefix(m.payload, "{") {
		s.store.Sys(m.topic, m.payload)
	}
}

// count records a message's value as one of the broker's counts.
func (s *Sys) count(stat model.Stat, m message) {
	n, err := strconv.ParseFloat(m.payload, 64)
	if err != nil {
		return
	}
	r := evidence.Reading{Stat: stat, Value: int64(n), Live: !m.retained}
	if r.Live {
		r.Own, r.Counted = s.Received()
	}
	s.source.Count(r)
}

// event decodes a JSON event. A retained one is of unknown age, and is no event.
func (m message) event(into any) bool {
	return !m.retained && json.Unmarshal([]byte(m.payload), into) == nil
}

// maxRemembered caps what a reader keeps for itself about clients or nodes.
const maxRemembered = 100_000

// refusalCounters returns a function that adds up several nodes' counts of
// refused subscribes. It reports no zero, because a node may be yet to speak.
func (s *Sys) refusalCounters() func(message) {
	latest, sum := map[string]int64{}, int64(0)
	return func(m message) {
		n, err := strconv.ParseInt(m.payload, 10, 64)
		old, known := latest[m.topic]
		if err != nil || n < 0 || !known && len(latest) >= maxRemembered {
			return
		}
		latest[m.topic] = n
		sum += n - old
		if sum > 0 {
			s.source.Count(evidence.Reading{Stat: model.StatRefusals, Value: sum})
		}
	}
}
