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
		cn.halves[0].synced = true
		cn.halves[1].synced = true
		cn.versionKnown = true
	}
	if h.synced && len(cn.held) == 0 {
		h.scan(data, at)
		return
	}
	cn.held = append(cn.held, chunk{h, bytes.Clone(data), at})
	cn.holding[cn] = true
	cn.heldSize += len(data) + chunkOverhead
	cn.heldBytes += len(data) + chunkOverhead
	if cn.heldSize >= maxHeld || cn.heldBytes >= maxHeldInAll {
		cn.decide(true)
	}
}

const chunkOverhead = 64

func startsWithConnect(data []byte) bool {
	_, n := wire.Varint(data[1:])
	return data[0] == byte(wire.Connect)<<4 && n > 0 && startsWithProtocolName(data[1+n:])
}

func (h *half) scan(data []byte, at time.Time) {
	h.at = at
	err := h.scanner.Feed(data, &h.batch, h)
	if err != nil || !h.synced {
		h.scanner.Reset()
		h.synced = false
		h.versionKnown = h.wire.KeepAlive != nil // a guessed version may be the cause
		h.lost.unsynced += int64(len(data))
	}
}

func (cn *conn) release() []chunk {
	held := cn.held
	cn.heldBytes -= cn.heldSize
	cn.held = nil
	cn.heldSize = 0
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
	must = must || waited >= holdAtMost
	if !must && waited < holdFor {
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
		switch {
		case cn.client >= 0 || b.fromClient == b.fromBroker:
		case b.fromClient:
			cn.client = i
		default:
			cn.client = 1 - i
		}
	}
	isMQTT := cn.isMQTT(found)
	if !must && (!isMQTT || !cn.orient(false)) {
		return
	}
	held := cn.release()
	if isMQTT && cn.orient(true) {
		cn.resume(held, found)
	}
}

// isMQTT wants more than a ping or an acknowledgement alone, which is too short to tell from anything else.
func (cn *conn) isMQTT(found [2]boundary) bool {
	if cn.name != "" || found[0].convincing || found[1].convincing {
		return true
	}
	bothWays := found[0].packets > 0 && found[1].packets > 0
	eitherWay := found[0].packets > 0 || found[1].packets > 0
	knownBroker := cn.brokers[cn.key[0]] || cn.brokers[cn.key[1]]
	return bothWays || eitherWay && knownBroker
}

// unwrap reads what is held again as a WebSocket, if it looks like one.
func (cn *conn) unwrap() bool {
	cn.ws = slices.ContainsFunc(cn.held, func(c chunk) bool { return isFrames(c.data) })
	if cn.ws {
		for _, c := range cn.release() {
			c.from.data(c.data, c.at)
		}
	}
	return cn.ws
}

func (cn *conn) resume(held []chunk, found [2]boundary) {
	convincing := found[0].convincing || found[1].convincing
	if !cn.versionKnown && convincing {
		cn.setVersion(!found[0].notV5 && !found[1].notV5)
	}
	for _, c := range held {
		h := c.from
		data := c.data
		if b := &found[h.side]; b.skip > 0 || b.packets > 0 {
			n := min(b.skip, len(data))
			b.skip -= n
			data = data[n:]
			cn.lost.unsynced += int64(n)
			if b.packets > 0 && len(data) > 0 {
				h.synced = true
				b.packets = 0
			}
		}
		if h.synced && len(data) > 0 {
			h.scan(data, c.at)
		}
	}
	if !cn.versionKnown { // wait for a packet that shows it
		cn.halves[0].synced = false
		cn.halves[1].synced = false
	}
}

func (cn *conn) setVersion(v5 bool) {
	cn.versionKnown = true
	cn.halves[0].scanner.V5 = v5
	cn.halves[1].scanner.V5 = v5
}
