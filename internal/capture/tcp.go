package capture

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/tcpassembly"

	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/wire"
)

// conn is a TCP connection that may carry MQTT.
type conn struct {
	*Capture
	key         [2]netip.AddrPort
	halves      [2]half // halves[i] is what key[i] sends
	client      int     // index of the client, or -1 until that is known
	first, last time.Time
	opened      bool // its SYN was seen
	tls, ws     bool
	versioned   bool // the scanners' version is settled
	closed      bool

	held     []chunk // data that waits for a packet boundary or a version
	heldSize int
	session
}

// half is one direction of a connection.
type half struct {
	*conn
	side       int // its index in halves
	flow       gopacket.Flow
	assembling bool
	cutOff     int // the padding at the end of the segment being assembled
	bytes      uint64
	segments   int
	synced     bool // the scanner is at a known place
	scanner    wire.Scanner
	frames     deframer
	aliases    map[uint16][]byte
}

func (cn *conn) up() *half              { return &cn.halves[cn.client] }
func (cn *conn) down() *half            { return &cn.halves[1-cn.client] }
func (cn *conn) server() netip.AddrPort { return cn.key[1-cn.client] }
func (cn *conn) address() string        { return cn.key[cn.client].String() }

type factory struct{ *Capture }

func (f factory) New(_, _ gopacket.Flow) tcpassembly.Stream { return f.opening }

func (c *Capture) segment(s segment) {
	if c.OnlyPorts && !slices.Contains(c.Ports, s.from.Port()) && !slices.Contains(c.Ports, s.to.Port()) {
		return
	}
	key, side := [2]netip.AddrPort{s.from, s.to}, 0
	if s.from.Compare(s.to) > 0 {
		key, side = [2]netip.AddrPort{s.to, s.from}, 1
	}
	t, cn := s.tcp, c.conns[key]
	opening := t.SYN && !t.ACK
	if cn != nil && opening && cn.halves[0].bytes+cn.halves[1].bytes > 0 { // the port is used again
		cn.close()
		cn = nil
	}
	if cn == nil {
		if !opening && (len(t.Payload)+s.missing == 0 || t.RST) {
			return
		}
		if cn = c.add(key); cn == nil {
			return
		}
	}
	if cn.last = c.now; opening {
		cn.opened, cn.client = true, side
	}
	cn.halves[side].assemble(s)
	if t.RST || t.FIN {
		cn.hangUp(t.RST)
	}
}

func (c *Capture) add(key [2]netip.AddrPort) *conn {
	if len(c.conns) >= maxConnections {
		c.lost.refusedConns++
		return nil
	}
	cn := &conn{Capture: c, key: key, client: -1, first: c.now}
	for i := range cn.halves {
		// A serial number keeps the assembler from confusing two uses of one port.
		c.serial++
		id := binary.BigEndian.AppendUint64(nil, c.serial)
		cn.halves[i] = half{conn: cn, side: i, flow: gopacket.NewFlow(layers.EndpointIPv6, id, id)}
		cn.halves[i].scanner.WantPayload = sparkplug.Is
		c.ends[key[i]]++
	}
	c.conns[key] = cn
	return cn
}

func (h *half) assemble(s segment) {
	t := s.tcp
	if !h.assembling {
		if !t.SYN && len(t.Payload)+s.missing == 0 {
			return
		}
		h.opening, h.assembling = h, true
		if !t.SYN { // the assembler would wait for one
			syn := *t
			syn.SYN, syn.FIN, syn.RST, syn.Seq, syn.Payload = true, false, false, t.Seq-1, nil
			h.assembler.AssembleWithTimestamp(h.flow, &syn, h.now)
		}
	}
	if h.cutOff = s.missing; s.missing > 0 { // padded, so that the next segment need not wait for it
		t.Payload = append(bytes.Clone(t.Payload), make([]byte, s.missing)...)
	}
	h.assembler.AssembleWithTimestamp(h.flow, t, h.now)
	h.cutOff = 0
}

// Reassembled implements tcpassembly.Stream.
func (h *half) Reassembled(pieces []tcpassembly.Reassembly) {
	for _, piece := range pieces {
		if h.closed {
			return
		}
		if piece.Skip > 0 {
			h.bytes += uint64(piece.Skip)
			h.skip(piece.Skip)
			if h.name != "" && !h.tls {
				h.lost.holes++
			}
		}
		if len(piece.Bytes) == 0 {
			continue
		}
		h.bytes += uint64(len(piece.Bytes))
		h.segments++
		cut := min(h.cutOff, len(piece.Bytes))
		if h.cutOff = 0; cut > 0 {
			h.lost.cut++
		}
		if !h.synced && !h.ws { // the padding shows where the segment ends
			cut = 0
		}
		if cut < len(piece.Bytes) {
			h.data(piece.Bytes[:len(piece.Bytes)-cut], piece.Seen)
		}
		if cut > 0 {
			h.skip(cut)
		}
	}
}

// ReassemblyComplete implements tcpassembly.Stream.
func (h *half) ReassemblyComplete() { h.assembling = false }

// data takes a segment's worth of the stream.
func (h *half) data(data []byte, at time.Time) {
	switch cn := h.conn; {
	case cn.tls:
	case cn.name == "" && !cn.ws && isTLSRecord(data, cn.opened && h.segments == 1):
		cn.tls, cn.wire.Encrypted = true, true
		cn.release()
	case cn.ws:
		h.frames.feed(data, func(payload []byte) { h.mqtt(payload, at) })
	case h.segments == 1 && cn.name == "" && bytes.HasPrefix(data, []byte("GET ")):
		cn.ws, cn.halves[0].frames.inHeader, cn.halves[1].frames.inHeader = true, true, true
		h.data(data, at)
	default:
		h.mqtt(data, at)
	}
}

// isTLSRecord recognises a handshake at the start of a connection, or else
// whole records of application data.
func isTLSRecord(data []byte, atStart bool) bool {
	if len(data) > 5 && atStart && data[0] == 0x16 && data[1] == 3 {
		return true
	}
	for len(data) > 5 && (data[0] == 0x17 || data[0] == 0x16) && data[1] == 3 && data[2] >= 1 && data[2] <= 3 {
		size := 5 + int(binary.BigEndian.Uint16(data[3:]))
		if size >= len(data) {
			return size <= 5+(1<<14)+2048
		}
		data = data[size:]
	}
	return false
}

// skip passes over bytes that the capture lacks.
func (h *half) skip(n int) {
	if h.tls {
		return
	}
	h.decide(true)
	if h.ws && !h.frames.skip(n) || !h.scanner.Skip(n) {
		h.scanner.Reset()
		h.synced = false
	}
}

// hangUp ends the session. After a FIN the other side may still send, and the
// connection stays until it has too, so that nothing is taken for a new one.
func (cn *conn) hangUp(reset bool) {
	cn.decide(true)
	cn.leave()
	if reset || !cn.halves[0].assembling && !cn.halves[1].assembling {
		cn.close()
	}
}

// patience is how long a connection may be silent before it is taken for dead.
func (cn *conn) patience() time.Duration {
	switch {
	case cn.left || cn.name == "" && !cn.tls:
		return idleAfter
	case cn.wire.KeepAlive != nil && *cn.wire.KeepAlive > 0:
		return idleAfter + 2*time.Duration(*cn.wire.KeepAlive)*time.Second
	}
	return 2 * time.Hour
}

func (cn *conn) close() {
	if cn.closed {
		return
	}
	cn.decide(true)
	cn.leave()
	cn.closed = true
	if cn.name != "" {
		cn.siteBytes += cn.up().bytes
	}
	for _, end := range cn.key {
		if cn.ends[end]--; cn.ends[end] == 0 {
			delete(cn.ends, end)
		}
	}
	delete(cn.conns, cn.key)
}

// orient works out which end is the broker, and reports whether it could. If it
// must, it guesses the lower port.
func (cn *conn) orient(must bool) bool {
	for _, isBroker := range []func(netip.AddrPort) bool{
		func(end netip.AddrPort) bool { return cn.brokers[end] },
		func(end netip.AddrPort) bool {
			return slices.Contains(cn.Ports, end.Port()) || end.Port() == 1883 || end.Port() == 8883
		},
		func(end netip.AddrPort) bool { return cn.ends[end] > 1 },
		func(end netip.AddrPort) bool { return must && end.Port() == min(cn.key[0].Port(), cn.key[1].Port()) },
	} {
		if a, b := isBroker(cn.key[0]), isBroker(cn.key[1]); cn.client < 0 && a && (!b || must) {
			cn.client = 1
		} else if cn.client < 0 && b && !a {
			cn.client = 0
		}
	}
	return cn.client >= 0
}
