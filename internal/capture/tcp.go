package capture

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/wire"
)

// conn is a TCP connection that may carry MQTT.
type conn struct {
	*Capture
	number       uint64 // rises with each new connection
	key          [2]netip.AddrPort
	halves       [2]half // halves[i] is what key[i] sends
	client       int     // index of the client, or -1 until that is known
	first, last  time.Time
	opened       bool // its SYN was seen
	tls, ws      bool
	versionKnown bool // the scanners' version is settled
	closed       bool

	held     []chunk // data that waits for a packet boundary or a version
	heldSize int

	readings   []byteCount // if it is TLS
	loginBytes [2]uint64   // that each side sent before them
	session
}

// half is one direction of a connection.
type half struct {
	*conn
	side       int // its index in halves
	flow       gopacket.Flow
	assembling bool
	padding    int // bytes that stand in for the missing end of the segment being assembled
	bytes      uint64
	segments   int64
	synced     bool // the scanner is at a known place
	scanner    wire.Scanner
	frames     deframer
	aliases    map[uint16][]byte
}

func (cn *conn) up() *half              { return &cn.halves[cn.client] }
func (cn *conn) down() *half            { return &cn.halves[1-cn.client] }
func (cn *conn) server() netip.AddrPort { return cn.key[1-cn.client] }
func (cn *conn) address() string        { return cn.key[cn.client].String() }

func (c *Capture) segment(s segment) {
	if c.OnlyPorts && !slices.Contains(c.Ports, s.from.Port()) && !slices.Contains(c.Ports, s.to.Port()) {
		return
	}
	key := [2]netip.AddrPort{s.from, s.to}
	side := 0
	if s.from.Compare(s.to) > 0 {
		key = [2]netip.AddrPort{s.to, s.from}
		side = 1
	}
	t := s.tcp
	cn := c.conns[key]
	opening := t.SYN && !t.ACK
	if cn != nil && opening && cn.halves[0].bytes+cn.halves[1].bytes > 0 { // the port is used again
		cn.close()
		cn = nil
	}
	if cn == nil {
		if !opening && (len(t.Payload)+s.missing == 0 || t.RST) {
			return
		}
		cn = c.add(key)
		if cn == nil {
			return
		}
	}
	cn.last = c.now
	if opening {
		cn.opened = true
		cn.client = side
	}
	cn.halves[side].assemble(s)
	if t.RST || t.FIN {
		cn.hangUp(t.RST)
	}
}

func (c *Capture) add(key [2]netip.AddrPort) *conn {
	if len(c.conns) >= maxConnections {
		c.lost.overLimit++
		return nil
	}
	cn := &conn{Capture: c, number: c.serial, key: key, client: -1, first: c.now}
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

// hangUp ends the session. After a FIN the other side may still send, and the
// connection stays until it has too, so that nothing is taken for a new one.
func (cn *conn) hangUp(reset bool) {
	cn.decide(true)
	cn.leave()
	awaitsConnack := cn.login != nil && cn.down().bytes == 0
	if reset || !awaitsConnack && !cn.halves[0].assembling && !cn.halves[1].assembling {
		cn.close()
	}
}

// idleLimit is how long a connection may be silent before it is taken for dead.
func (cn *conn) idleLimit() time.Duration {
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
	if cn.readings != nil {
		cn.readings = nil
		cn.weighed--
	}
	if cn.name != "" {
		cn.siteBytes += cn.up().bytes
	}
	for _, end := range cn.key {
		cn.ends[end]--
		if cn.ends[end] == 0 {
			delete(cn.ends, end)
		}
	}
	delete(cn.conns, cn.key)
}

// orient works out which end is the broker, and reports whether it could. If it
// must, it guesses the lower port.
func (cn *conn) orient(must bool) bool {
	clues := []func(netip.AddrPort) bool{
		func(end netip.AddrPort) bool { return cn.brokers[end] },
		func(end netip.AddrPort) bool {
			return slices.Contains(cn.Ports, end.Port()) || end.Port() == 1883 || end.Port() == 8883
		},
		func(end netip.AddrPort) bool { return cn.ends[end] > 1 },
		func(end netip.AddrPort) bool { return must && end.Port() == min(cn.key[0].Port(), cn.key[1].Port()) },
	}
	for _, isBroker := range clues {
		if cn.client >= 0 {
			break
		}
		first := isBroker(cn.key[0])
		second := isBroker(cn.key[1])
		if first && (!second || must) {
			cn.client = 1
		} else if second && !first {
			cn.client = 0
		}
	}
	return cn.client >= 0
}
