package probe

import (
	"mqttaudit/internal/wire"
)

// paho speaks only MQTT 5, so the tap translates for a broker that lacks it.

var noProperties = []byte{0}

// upgrade rewrites the body of a CONNACK, SUBACK or UNSUBACK as MQTT 5, in parts.
func upgrade(kind wire.Type, body []byte, v5 bool) [][]byte {
	const unacceptableVersion = 1
	switch {
	// A broker that lacks MQTT 5 refuses it in 3.1.1's words.
	case kind == wire.Connack && (len(body) == 2 || body[1] == unacceptableVersion):
		flags, code := body[0], wire.ConnackCode(body[1])
		return [][]byte{{flags, byte(code)}, noProperties}
	case kind == wire.Connack || v5:
		return [][]byte{body}
	case kind == wire.Unsuback:
		success := []byte{0}
		return [][]byte{body, noProperties, success}
	}
	packetID, codes := body[:2], body[2:]
	return [][]byte{packetID, noProperties, codes}
}

// downgrade rewrites one of paho's packets as MQTT 3.1.1.
func downgrade(packet []byte) []byte {
	_, lengthSize := wire.Varint(packet[1:])
	f := wire.Fields{Rest: packet[1+lengthSize:]}
	var head []byte
	switch wire.Type(packet[0] >> 4) {
	case wire.Connect:
		head = f.Take(10)
		head[6] = 4 // the protocol level
	case wire.Subscribe:
		head = f.Take(2)
		packet[len(packet)-1] &= 3 // of the one filter's options, only QoS exists
	case wire.Unsubscribe:
		head = f.Take(2)
	default:
		return []byte{packet[0], 0}
	}
	f.Properties(true)
	return wire.Append(nil, packet[0], head, f.Rest)
}
