package wire

import "fmt"

// Code is an MQTT 5 reason code.
type Code byte

// The codes that callers act on.
const (
	Unspecified          Code = 0x80
	UnsupportedVersion   Code = 0x84
	BadClientID          Code = 0x85
	BadLogin             Code = 0x86
	NotAuthorized        Code = 0x87
	TakenOver            Code = 0x8E
	InvalidFilter        Code = 0x8F
	SharedUnsupported    Code = 0x9E
	WildcardsUnsupported Code = 0xA2
)

var codeWords = map[Code]string{
	0x00: "granted QoS 0", 0x01: "granted QoS 1", 0x02: "granted QoS 2",
	0x80: "refused, no reason given (MQTT 3.1.1 has no other code; usually not authorized)",
	0x81: "malformed packet", 0x82: "protocol error", 0x83: "refused for a reason of the broker's own",
	0x84: "unsupported protocol version", 0x85: "client ID not valid", 0x86: "bad user name or password",
	0x87: "not authorized", 0x88: "broker unavailable", 0x89: "broker busy", 0x8A: "banned",
	0x8B: "broker shutting down", 0x8C: "bad authentication method", 0x8D: "keep-alive timeout",
	0x8E: "session taken over", 0x8F: "topic filter invalid", 0x90: "topic name invalid",
	0x91: "packet identifier in use", 0x93: "Receive Maximum exceeded", 0x94: "topic alias invalid",
	0x95: "packet too large", 0x96: "message rate too high", 0x97: "quota exceeded",
	0x98: "administrative action", 0x99: "payload format invalid", 0x9A: "retain not supported",
	0x9B: "QoS not supported", 0x9C: "use another server", 0x9D: "server moved",
	0x9E: "shared subscriptions not supported", 0x9F: "connection rate exceeded", 0xA0: "maximum connect time",
	0xA1: "subscription identifiers not supported", 0xA2: "wildcard subscriptions not supported",
}

// Granted reports whether a SUBACK code grants the filter; it is then the QoS.
func (c Code) Granted() bool { return c <= 2 }

// String gives the code and its meaning, such as "0x87 not authorized".
func (c Code) String() string {
	words, ok := codeWords[c]
	if !ok {
		words = "undefined code"
	}
	return fmt.Sprintf("0x%02X %s", byte(c), words)
}

// ConnackCode translates an MQTT 3 CONNACK return code, and keeps any other.
func ConnackCode(code byte) Code {
	if v3 := [...]Code{0, UnsupportedVersion, BadClientID, 0x88, BadLogin, NotAuthorized}; int(code) < len(v3) {
		return v3[code]
	}
	return Code(code) | 0x80
}
