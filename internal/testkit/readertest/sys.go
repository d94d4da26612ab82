package readertest

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/wire"
	"mqttaudit/sysreader"
)

// Sys takes messages as text.
type Sys struct{ *sysreader.Sys }

// NewSys has a store of its own.
func NewSys() Sys { return Sys{sysreader.NewSys(evidence.NewStore())} }

// Listening is a NewSys whose messages have begun to flow.
func Listening() Sys {
	s := NewSys()
	s.Listening(true)
	return s
}

// Publish delivers a live message.
func (s Sys) Publish(topic, payload string) { s.deliver(topic, payload, false) }

// Retain delivers a retained message.
func (s Sys) Retain(topic, payload string) { s.deliver(topic, payload, true) }

func (s Sys) deliver(topic, payload string, retain bool) {
	s.Message(&wire.Publish{Topic: []byte(topic), Payload: []byte(payload), PayloadLen: uint32(len(payload)), Retain: retain})
}
