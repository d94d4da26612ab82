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
	packets         int
	endsWithSegment bool // one of them ends where a segment does
	// convincing is set by a packet that is unlikely by chance, and shows the version.
	convincing             bool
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
		if n < 0 || n > 1 && data[body-1] == 0 {
			return c, false
		}
		if !c.accept(data[at], data[body:min(body+length, len(data))], length) {
			return c, false
		}
		at = body + length
		if at <= len(data) {
			c.packets++
			_, atEnd := slices.BinarySearch(ends, at)
			c.endsWithSegment = c.endsWithSegment || atEnd
		}
	}
	return c, (!c.notV5 || !c.notV3) && (!c.fromClient || !c.fromBroker)
}

// accept checks a packet as strictly as the specification allows. Its body may be incomplete.
func (c *chain) accept(first byte, body []byte, length int) bool {
	kind := wire.Type(first >> 4)
	flags := first & 15
	if kind == wire.PublishType {
		return c.publish(flags, body, length)
	}
	if flags != requiredFlags(kind) {
		return false
	}
	hasID := length >= 2 && (len(body) < 2 || body[0]|body[1] != 0)
	switch kind {
	case wire.Connect:
		c.fromClient = true
		c.convincing = true
		return len(body) < 8 || startsWithProtocolName(body)
	case wire.Connack, wire.Suback, wire.Unsuback:
		c.fromBroker = true
		return length >= 2 && length < 1024 && (hasID || kind == wire.Connack)
	case wire.Puback, wire.Pubrec, wire.Pubrel, wire.Pubcomp:
		return hasID && length < 256
	case wire.Subscribe, wire.Unsubscribe:
		c.fromClient = true
		if len(body) < length {
			return hasID && length < 1<<16
		}
		_, _, v5 := parseFilters(body, true, kind == wire.Subscribe)
		_, _, v3 := parseFilters(body, false, kind == wire.Subscribe)
		c.notV5 = c.notV5 || !v5
		c.notV3 = c.notV3 || !v3
		c.convincing = true
		return v5 || v3
	case wire.Pingreq:
		c.fromClient = true
		return length == 0
	case wire.Pingresp:
		c.fromBroker = true
		return length == 0
	}
	return kind == wire.Disconnect && length < 128
}

// requiredFlags is the low bits of any packet's first byte but a PUBLISH's [MQTT-2.1.3-1].
func requiredFlags(kind wire.Type) byte {
	if kind == wire.Pubrel || kind == wire.Subscribe || kind == wire.Unsubscribe {
		return 2
	}
	return 0
}

// startsWithProtocolName reports whether a body starts as a CONNECT's does.
func startsWithProtocolName(body []byte) bool {
	return bytes.HasPrefix(body, []byte("\x00\x04MQTT")) || bytes.HasPrefix(body, []byte("\x00\x06MQIsdp"))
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
	alias := f.Properties(true).TopicAlias
	if f.Bad && (len(body) == length || len(body) > 2048) {
		c.notV5 = true
	} else if !f.Bad && size == 0 {
		c.notV3 = true
		c.convincing = true
		return alias != 0
	}
	c.convincing = c.convincing || len(body) == length
	if len(c.topics) < maxChainTopics {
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
		badFilter := r.filter == "" || !utf8.ValidString(r.filter) || strings.ContainsFunc(r.filter, unicode.IsControl)
		badOptions := r.options&3 == 3 || r.options >= 0x40
		if badFilter || badOptions {
			return id, nil, false
		}
		requests = append(requests, r)
	}
	return id, requests, !f.Bad && id != 0 && requests != nil
}
