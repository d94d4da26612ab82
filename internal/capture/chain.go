package capture

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mqttaudit/internal/wire"
)

// chain is what a run of well-formed packets shows.
type chain struct {
	packets int
	landed  bool // one of them ends where a segment does
	// telling is set by a packet that is unlikely by chance, and shows the version.
	telling                bool
	notV5, notV3           bool
	fromClient, fromBroker bool
	topics                 [][]byte
}

// maxChainTopics keeps comparing two chains' topics quick.
const maxChainTopics = 256

// followChain reports whether well-formed packets run from start to the end of
// data; the last may be incomplete. ends is where the segments end.
func followChain(data []byte, start int, ends []int) (c chain, ok bool) {
	for at := start; at < len(data); {
		length, n := wire.Varint(data[at+1:])
		if n == 0 {
			break
		}
		body := at + 1 + n
		if n < 0 || n > 1 && data[body-1] == 0 || !c.accept(data[at], data[body:min(body+length, len(data))], length) {
			return c, false
		}
		if at = body + length; at <= len(data) {
			c.packets++
			_, atEnd := slices.BinarySearch(ends, at)
			c.landed = c.landed || atEnd
		}
	}
	return c, (!c.notV5 || !c.notV3) && (!c.fromClient || !c.fromBroker)
}

// accept checks a packet as strictly as the specification allows. Its body may be incomplete.
func (c *chain) accept(first byte, body []byte, length int) bool {
	kind, flags := wire.Type(first>>4), first&15
	if kind == wire.PublishType {
		return c.publish(flags, body, length)
	}
	if flags != [16]byte{wire.Pubrel: 2, wire.Subscribe: 2, wire.Unsubscribe: 2}[kind] {
		return false
	}
	hasID := length >= 2 && (len(body) < 2 || body[0]|body[1] != 0)
	switch kind {
	case wire.Connect:
		c.fromClient, c.telling = true, true
		return len(body) < 8 || bytes.HasPrefix(body, []byte("\x00\x04MQTT")) || bytes.HasPrefix(body, []byte("\x00\x06MQIsdp"))
	case wire.Connack, wire.Suback, wire.Unsuback:
		c.fromBroker = true
		return length >= 2 && length < 1024 && (hasID || kind == wire.Connack)
	case wire.Puback, wire.Pubrec, wire.Pubrel, wire.Pubcomp:
		return hasID && length < 256
	case wire.Subscribe, wire.Unsubscribe:
		if c.fromClient = true; len(body) < length {
			return hasID && length < 1<<16
		}
		_, _, v5 := parseFilters(body, true, kind == wire.Subscribe)
		_, _, v3 := parseFilters(body, false, kind == wire.Subscribe)
		c.notV5, c.notV3, c.telling = c.notV5 || !v5, c.notV3 || !v3, true
		return v5 || v3
	case wire.Pingreq, wire.Pingresp:
		c.fromClient, c.fromBroker = c.fromClient || kind == wire.Pingreq, c.fromBroker || kind == wire.Pingresp
		return length == 0
	}
	return kind == wire.Disconnect && length < 128
}

func (c *chain) publish(flags byte, body []byte, length int) bool {
	qos := flags >> 1 & 3
	if qos == 3 || qos == 0 && flags&8 != 0 || length < 3 {
		return false
	}
	f := wire.Fields{Rest: body}
	size := int(f.Uint(2))
	name := f.Take(size)
	if f.Bad { // incomplete
		return size+2 <= length && size < 1024
	}
	if !isTopicName(name) || qos > 0 && f.Uint(2) == 0 && !f.Bad {
		return false
	}
	if alias := f.Properties(true).TopicAlias; f.Bad && (len(body) == length || len(body) > 2048) {
		c.notV5 = true
	} else if !f.Bad && size == 0 {
		c.notV3, c.telling = true, true
		return alias != 0
	}
	if c.telling = c.telling || len(body) == length; len(c.topics) < maxChainTopics {
		c.topics = append(c.topics, name)
	}
	return size > 0 || len(body) < length
}

func isTopicName(name []byte) bool {
	for i, b := range name {
		if b >= utf8.RuneSelf {
			return utf8.Valid(name[i:]) && !bytes.ContainsFunc(name[i:], func(r rune) bool { return unicode.IsControl(r) || r == '+' || r == '#' })
		}
		if b < ' ' || b == '+' || b == '#' || b == 0x7F {
			return false
		}
	}
	return true
}

// request is one filter of a SUBSCRIBE or UNSUBSCRIBE.
type request struct {
	filter  string
	options byte
}

func parseFilters(body []byte, v5, withOptions bool) (id uint16, requests []request, ok bool) {
	f := wire.Fields{Rest: body}
	id = uint16(f.Uint(2))
	f.Properties(v5)
	for len(f.Rest) > 0 {
		r := request{filter: string(f.Bytes())}
		if withOptions {
			r.options = byte(f.Uint(1))
		}
		// A broker's answer to a misplaced wildcard is worth seeing, so only the characters are checked.
		if r.filter == "" || !utf8.ValidString(r.filter) || strings.ContainsFunc(r.filter, unicode.IsControl) || r.options&3 == 3 || r.options >= 0x40 {
			return id, nil, false
		}
		requests = append(requests, r)
	}
	return id, requests, !f.Bad && id != 0 && requests != nil
}
