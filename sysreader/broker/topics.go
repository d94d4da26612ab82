package broker

import (
	"encoding/json"
	"strconv"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// MaxRemembered caps what a reader keeps for itself about clients or nodes.
const MaxRemembered = 100_000

// Message is a PUBLISH on one of the topics on which a broker describes itself.
type Message struct {
	Topic, Payload string
	Retained       bool
	At             time.Time
}

// DecodeEvent decodes a JSON event. A retained one is of unknown age, and is no event.
func (m Message) DecodeEvent(into any) bool {
	return !m.Retained && json.Unmarshal([]byte(m.Payload), into) == nil
}

// Listener is the connection that such messages come on, and where their facts go.
type Listener struct {
	Store  *evidence.Store
	Source *evidence.Source
	// Received reports how many messages the auditor has had, and how many it counted.
	Received func() (all, counted uint64)
	// SharesConnection reports whether the branches' traffic comes on the same connection.
	SharesConnection func() bool
	// LostAt is when the connection last ended.
	LostAt time.Time
}

// Takeovers is the subject of the gap that HidesTakeovers records.
const Takeovers = "takeovers"

// HidesTakeovers is for a broker whose events do not tell a takeover from a quick reconnect.
func (l *Listener) HidesTakeovers() {
	l.Source.Gap(model.Gap{
		Code: model.SourceOmits, Subject: Takeovers, Affects: model.Connects,
		Cause: "the broker announces a takeover as it does any reconnect; a capture (--sniff IFACE) tells them apart",
	})
}

// Count records a message's value as one of the broker's counts.
func (l *Listener) Count(stat model.Stat, m Message) {
	n, err := strconv.ParseFloat(m.Payload, 64)
	if err != nil {
		return
	}
	r := evidence.Reading{Stat: stat, Value: int64(n), Live: !m.Retained}
	if r.Live {
		r.Own, r.Counted = l.Received()
	}
	l.Source.Count(r)
}

// RefusalCounter returns a function that adds up several nodes' counts of
// refused subscribes. It reports no zero, because a node may be yet to speak.
func (l *Listener) RefusalCounter() func(Message) {
	latest := map[string]int64{}
	var sum int64
	return func(m Message) {
		n, err := strconv.ParseInt(m.Payload, 10, 64)
		if err != nil || n < 0 {
			return
		}
		old, known := latest[m.Topic]
		if !known && len(latest) >= MaxRemembered {
			return
		}
		latest[m.Topic] = n
		sum += n - old
		if sum > 0 {
			l.Source.Count(evidence.Reading{Stat: model.StatRefusals, Value: sum})
		}
	}
}
