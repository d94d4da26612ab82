package capture

import (
	"bytes"
	"slices"
	"time"

	"mqttaudit/internal/wire"
)

// A connection that is older than the capture starts anywhere, perhaps inside a
// payload that looks like packets. So its data is held for a while, and a
// boundary is believed only if well-formed packets run from it to the end of
// all that is held.
const (
	holdFor       = 250 * time.Millisecond
	holdAtMost    = 2 * time.Second // for another connection to show which end is the broker
	maxHeld       = 256 << 10
	maxHeldInAll  = 64 << 20
	chainInMiddle = 4 // packets that prove a boundary which no segment starts at
)

type chunk struct {
	from *half
	data []byte
	at   time.Time
}

// mqtt takes a piece of what may be MQTT.
func (h *half) mqtt(data []byte, at time.Time) {
	cn := h.conn
	if cn.name == "" && len(cn.held) == 0 && !h.synced && startsWithConnect(data) {
		cn.client = h.side
		cn.halves[0].synced, cn.halves[1].synced, cn.versioned = true, true, true
	}
	if h.synced && len(cn.held) == 0 {
		h.scan(data, at)
		return
	}
	cn.held, cn.holding[cn] = append(cn.held, chunk{h, bytes.Clone(data), at}), true
	cn.heldSize += len(data) + chunkOverhead
	if cn.heldBytes += len(data) + chunkOverhead; cn.heldSize >= maxHeld || cn.heldBytes >= maxHeldInAll {
		cn.decide(true)
	}
}

const chunkOverhead = 64

func startsWithConnect(data []byte) bool {
	_, n := wire.Varint(data[1:])
	return data[0] == byte(wire.Connect)<<4 && n > 0 &&
		(bytes.HasPrefix(data[1+n:], []byte("\x00\x04MQTT")) || bytes.HasPrefix(data[1+n:], []byte("\x00\x06MQIsdp")))
}

func (h *half) scan(data []byte, at time.Time) {
	h.at = at
	if h.scanner.Feed(data, &h.batch, h) != nil || !h.synced {
		h.scanner.Reset()
		h.synced, h.versioned = false, h.wire.KeepAlive != nil // a guessed version may be the cause
		h.lost.unsynced += len(data)
	}
}

func (cn *conn) release() []chunk {
	held := cn.held
	cn.heldBytes -= cn.heldSize
	cn.held, cn.heldSize = nil, 0
	delete(cn.holding, cn)
	return held
}

// decide looks for the packet boundaries in what is held, and passes it on in
// its order. Unless it must, it waits for more to go on.
func (cn *conn) decide(must bool) {
	if len(cn.held) == 0 {
		return
	}
	waited := cn.now.Sub(cn.held[0].at)
	if must = must || waited >= holdAtMost; !must && waited < holdFor {
		return
	}
	var found [2]boundary
	for i := range found {
		found[i] = cn.halves[i].findBoundary()
	}
	if !cn.ws && cn.name == "" && found[0].packets+found[1].packets == 0 && cn.unwrap() {
		cn.decide(must)
		return
	}
	for i, b := range found {
		if b.fromClient != b.fromBroker && cn.client < 0 {
			cn.client = map[bool]int{true: i, false: 1 - i}[b.fromClient]
		}
	}
	// A ping or an acknowledgement alone is too short to tell MQTT from anything else.
	isMQTT := cn.name != "" || found[0].telling || found[1].telling || found[0].packets > 0 && found[1].packets > 0 ||
		found[0].packets+found[1].packets > 0 && (cn.brokers[cn.key[0]] || cn.brokers[cn.key[1]])
	if !must && (!isMQTT || !cn.orient(false)) {
		return
	}
	held := cn.release()
	if isMQTT && cn.orient(true) {
		cn.resume(held, found)
	}
}

// unwrap reads what is held again as a WebSocket, if it looks like one.
func (cn *conn) unwrap() bool {
	if cn.ws = slices.ContainsFunc(cn.held, func(c chunk) bool { return isFrames(c.data) }); cn.ws {
		for _, c := range cn.release() {
			c.from.data(c.data, c.at)
		}
	}
	return cn.ws
}

func (cn *conn) resume(held []chunk, found [2]boundary) {
	telling := found[0].telling || found[1].telling
	if !cn.versioned && telling {
		cn.setVersion(!found[0].notV5 && !found[1].notV5)
	}
	for _, c := range held {
		h, data := c.from, c.data
		if b := &found[h.side]; b.skip > 0 || b.packets > 0 {
			n := min(b.skip, len(data))
			b.skip, data, cn.lost.unsynced = b.skip-n, data[n:], cn.lost.unsynced+n
			if b.packets > 0 && len(data) > 0 {
				h.synced, b.packets = true, 0
			}
		}
		if h.synced && len(data) > 0 {
			h.scan(data, c.at)
		}
	}
	if !cn.versioned { // wait for a packet that shows it
		cn.halves[0].synced, cn.halves[1].synced = false, false
	}
}

func (cn *conn) setVersion(v5 bool) {
	cn.versioned, cn.halves[0].scanner.V5, cn.halves[1].scanner.V5 = true, v5, v5
}

// boundary is where one direction's packets start, after skip bytes.
type boundary struct {
	skip int
	chain
}

func (h *half) findBoundary() boundary {
	if h.synced {
		return boundary{}
	}
	var data []byte
	var ends []int // of the segments
	for _, c := range h.held {
		if c.from == h {
			data = append(data, c.data...)
			ends = append(ends, len(data))
		}
	}
	// Senders write whole packets, so a segment's start is by far the likeliest place.
	for i := range ends {
		start := 0
		if i > 0 {
			start = ends[i-1]
		}
		if c, ok := followChain(data, start, ends); ok && (c.landed || c.packets >= chainInMiddle || h.opened && start == 0 && c.packets > 0) {
			return extendBack(data, boundary{start, c})
		}
	}
	for start := range data {
		if c, ok := followChain(data, start, ends); ok && c.telling && c.packets >= chainInMiddle {
			return boundary{start, c}
		}
	}
	return boundary{skip: len(data)}
}

// extendBack adds the packets that lead up to a boundary, as far as their
// topics come again after it: those inside a payload would not.
func extendBack(data []byte, b boundary) boundary {
	for start := range b.skip {
		c, ok := followChain(data[:b.skip], start, []int{b.skip})
		if ok && c.landed && len(c.topics) > 0 && !slices.ContainsFunc(c.topics, func(t []byte) bool {
			return !slices.ContainsFunc(b.topics, func(known []byte) bool { return bytes.Equal(known, t) })
		}) {
			b.skip, b.notV5 = start, b.notV5 || c.notV5
			break
		}
	}
	return b
}
