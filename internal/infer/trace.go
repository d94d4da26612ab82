// Package infer works out which topics a connection carries from its byte
// counts alone, given the messages that the broker handled meanwhile.
//
// A broker handles messages in one order, so a connection's counter is always a
// constant plus the sizes of its messages so far. The package looks for the
// fewest filters for which that holds at every reading. It reads no clock.
package infer

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// The limits of a Trace.
const (
	MaxMessages  = 200_000
	MaxTopics    = 10_000
	maxNameBytes = 2 << 20
)

// Message is a PUBLISH packet, without its payload.
type Message struct {
	Topic   string
	Payload int // its length
	// Properties is the length of its MQTT 5 properties, without the bytes that state that length.
	Properties int
}

// Trace is a stretch of all the messages that one subscriber was sent, in order.
type Trace struct {
	start     time.Time
	length    time.Duration
	messages  []message
	names     []string
	ids       map[string]int32
	nameBytes int
	qos       []topicQoS // by topic
}

type message struct {
	at         time.Duration // since the start
	body       int32         // the remaining length in MQTT 3.1.1 at QoS 0
	topic      uint16
	properties uint16 // what MQTT 5 adds to that
}

// topicQoS is what is known of the QoS that a topic is published at.
type topicQoS uint8

const (
	unknownQoS topicQoS = iota
	atQoS0
	atQoS1
)

// NewTrace returns a Trace that has every message from a time on.
func NewTrace(start time.Time) *Trace { return &Trace{start: start, ids: map[string]int32{}} }

// Add appends a message, and copies its topic. Once it has returned false the Trace is full, and ends there.
func (t *Trace) Add(at time.Time, m Message) bool {
	id, seen := t.ids[m.Topic]
	if len(t.messages) == MaxMessages || !seen && (len(t.names) == MaxTopics || t.nameBytes > maxNameBytes) {
		return false
	}
	if !seen {
		id = int32(len(t.names))
		name := strings.Clone(m.Topic)
		t.ids[name] = id
		t.names = append(t.names, name)
		t.qos = append(t.qos, unknownQoS)
		t.nameBytes += len(name)
	}
	t.Extend(at)
	t.messages = append(t.messages, message{
		at: t.length, topic: uint16(id), body: int32(2 + len(m.Topic) + m.Payload),
		properties: uint16(min(m.Properties+varintLen(m.Properties), math.MaxUint16)),
	})
	return true
}

// Extend states that no other message came until this time.
func (t *Trace) Extend(to time.Time) { t.length = max(t.length, to.Sub(t.start)) }

// Clone returns a copy for Analyse, to which nothing may be added.
func (t *Trace) Clone() *Trace {
	c := *t
	c.messages, c.qos, c.ids = slices.Clone(t.messages), slices.Clone(t.qos), maps.Clone(t.ids)
	return &c
}

// Len is the number of messages.
func (t *Trace) Len() int { return len(t.messages) }

// Topics lists the messages' topics. The caller must not change it.
func (t *Trace) Topics() []string { return t.names }

// SetQoS states the QoS that a topic is published at. Without it, a client
// that gets one filter's messages partly at QoS 0 and partly at QoS 1 fits nothing.
func (t *Trace) SetQoS(name string, qos int) {
	id, ok := t.ids[name]
	switch {
	case !ok:
	case qos == 0:
		t.qos[id] = atQoS0
	default:
		t.qos[id] = atQoS1
	}
}

func varintLen(n int) int { return max(1, (bits.Len(uint(n))+6)/7) }
