package sysreader

import (
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/wire"
	"mqttaudit/sysreader/broker"
)

// Sys reads the topics on which a broker describes itself. One goroutine at a time may use it.
type Sys struct {
	broker.Listener
	readers []func(broker.Message) bool
}

// NewSys returns a reader that knows every product.
func NewSys(store *evidence.Store) *Sys {
	s := &Sys{Listener: broker.Listener{
		Store:            store,
		Source:           store.Source("$SYS", evidence.Stream),
		Received:         func() (uint64, uint64) { return 0, 0 },
		SharesConnection: func() bool { return false },
	}}
	for _, p := range products {
		if p.Topics != nil {
			s.readers = append(s.readers, p.Topics(&s.Listener))
		}
	}
	return s
}

// Listening says that messages flow from now on, or no longer do.
func (s *Sys) Listening(on bool) {
	if on {
		s.Source.Follow(0)
		s.guessProduct()
		return
	}
	s.LostAt = time.Now()
	s.Source.Interrupted()
}

// guessProduct gives a name and advice until the broker says what it is. No check passes on a guess.
func (s *Sys) guessProduct() {
	connack := s.Store.Broker().Capabilities
	for _, p := range products {
		if connack != nil && p.Resembles != nil && p.Resembles(connack) {
			s.Store.Identify(evidence.Product{Name: p.Name, Advice: p.Advice, Guessed: true})
		}
	}
}

// Message reads one message. What no product claims is kept as a raw value.
func (s *Sys) Message(p *wire.Publish) {
	if len(p.Payload) < int(p.PayloadLen) {
		return
	}
	m := broker.Message{Topic: string(p.Topic), Payload: string(p.Payload), Retained: p.Retain, At: time.Now()}
	for _, read := range s.readers {
		if read(m) {
			return
		}
	}
	s.keep(m)
}

// keep records a raw value. Clients can write to some of these topics, and JSON
// may hold anything, so only short plain values are kept.
func (s *Sys) keep(m broker.Message) {
	if !strings.HasPrefix(m.Payload, "{") {
		s.Store.Sys(m.Topic, m.Payload)
	}
}
