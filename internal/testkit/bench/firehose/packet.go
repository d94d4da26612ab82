//go:build linux

package main

import (
	"encoding/binary"
	"errors"
)

// MQTT control packet types.
const (
	connect = iota + 1
	connack
	publish
	puback
	pubrec
	pubrel
	pubcomp
	subscribe
	suback
	unsubscribe
	unsuback
	pingreq
	pingresp
	disconnect
)

// The MQTT 5 properties that firehose uses.
const (
	propSubscriptionID = 0x0B
	propAssignedID     = 0x12
	propReceiveMaximum = 0x21
	propMaxPacketSize  = 0x27
)

var errMalformed = errors.New("malformed packet from the client")

func appendPacket(dst []byte, first byte, body []byte) []byte {
	return append(binary.AppendUvarint(append(dst, first), uint64(len(body))), body...)
}

func appendString(dst []byte, s string) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(s))), s...)
}

// appendProperties appends a property section, which only MQTT 5 has.
func (s *session) appendProperties(dst, props []byte) []byte {
	if !s.v5 {
		return dst
	}
	return append(binary.AppendUvarint(dst, uint64(len(props))), props...)
}

// parser reads the fields of a packet. Past the end it sets err and yields zeros.
type parser struct {
	b   []byte
	err error
}

func (p *parser) fail() {
	p.b = nil
	p.err = errMalformed
}

func (p *parser) take(n int) []byte {
	if n > len(p.b) {
		p.fail()
		return make([]byte, min(n, 4))
	}
	field := p.b[:n]
	p.b = p.b[n:]
	return field
}

// num reads a big-endian integer of size bytes.
func (p *parser) num(size int) (n int) {
	for _, c := range p.take(size) {
		n = n<<8 | int(c)
	}
	return n
}

func (p *parser) str() string { return string(p.take(p.num(2))) }

func (p *parser) varint() int {
	v, n := binary.Uvarint(p.b)
	if n <= 0 || n > 4 {
		p.fail()
		return 0
	}
	p.b = p.b[n:]
	return int(v)
}

// properties reads the property section of a CONNECT, SUBSCRIBE or UNSUBSCRIBE
// and returns the numeric properties by identifier.
func (p *parser) properties(v5 bool) map[int]int {
	if !v5 {
		return nil
	}
	props := map[int]int{}
	q := parser{b: p.take(p.varint())}
	for len(q.b) > 0 {
		switch id := q.varint(); id {
		case 0x17, 0x19: // request problem and response information
			props[id] = q.num(1)
		case propReceiveMaximum, 0x22: // and topic alias maximum
			props[id] = q.num(2)
		case propMaxPacketSize, 0x11: // and session expiry interval
			props[id] = q.num(4)
		case propSubscriptionID:
			props[id] = q.varint()
		case 0x15, 0x16: // authentication method and data
			q.str()
		case 0x26: // user property
			q.str()
			q.str()
		default:
			q.fail()
		}
	}
	if q.err != nil {
		p.fail()
	}
	return props
}
