//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxPacketID = 65535
	maxPayload  = 1<<28 - 1 - 128 // MQTT's limit, less room for the topic and properties
	maxInbound  = 1 << 20         // largest packet accepted from a client
	batchBytes  = 256 << 10       // PUBLISH bytes per write, unless one packet is larger

	// Topics are this 60-character name with its three numbers varied, so 2,400
	// topics are 40 packs of 60 sensors, and each further 2,400 add a unit.
	topicShape = "site/a/line/pack01/telemetry/unit00000/temperature_sensor_00"
	sensors    = 60
	packs      = 40
	maxTopics  = sensors * packs * 100_000
)

// broker answers every connection and streams to one of them.
type broker struct {
	cfg       config
	stream    atomic.Pointer[session] // the first session to subscribe outside $SYS
	delivered chan struct{}           // closed when its packets are all written and acknowledged
	closed    chan struct{}           // closed when its connection has ended
}

func newBroker(cfg config) *broker {
	return &broker{cfg: cfg, delivered: make(chan struct{}), closed: make(chan struct{})}
}

func (b *broker) complete() bool {
	select {
	case <-b.delivered:
		return true
	default:
		return false
	}
}

func (b *broker) serve(ln net.Listener) {
	for {
		conn, err := ln.Accept()
		if err != nil {
			return
		}
		s := &session{b: b, conn: conn, window: b.cfg.inflight, filters: map[string]bool{}}
		s.wake.L = &s.mu
		go s.run()
	}
}

// session is one connection. Its reader only queues replies and its writer
// sends them, so a client that is slow to read can still be heard.
type session struct {
	b    *broker
	conn net.Conn

	mu        sync.Mutex // guards the rest
	wake      sync.Cond  // tells the writer that there may be work
	connected bool
	v5        bool
	window    int             // most unacknowledged packets
	maxPacket int             // the client's Maximum Packet Size; 0 if none
	filters   map[string]bool // each subscription, and whether it is outside $SYS
	flowing   bool            // this session has the stream and a subscription to send it on
	replies   []byte          // control packets waiting for the writer
	ended     bool            // the reader has stopped
	err       error           // why, unless the client simply left

	qos                 byte
	batch               batch
	start               time.Time
	issued, sent, acked int                   // packets handed to the writer, written, and completed
	expect              [maxPacketID + 1]byte // the packet type awaited for each identifier; 0 if free
}

func (s *session) run() {
	written := make(chan struct{})
	go func() {
		defer close(written)
		s.writeLoop()
	}()
	err := s.readLoop()
	if netErr := net.Error(nil); errors.Is(err, io.EOF) || errors.As(err, &netErr) {
		err = nil
	} else {
		fmt.Fprintln(os.Stderr, "firehose:", err)
	}

	s.mu.Lock()
	s.ended = true
	s.err = err
	s.mu.Unlock()
	s.wake.Signal()
	s.conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)) // time enough for a refusal
	<-written
	s.conn.Close()
	if s.b.stream.Load() == s {
		close(s.b.closed)
	}
}

// wakingReader wakes the writer before each read from the socket: once for a
// whole run of acknowledgements, rather than once for each.
type wakingReader struct{ s *session }

func (r wakingReader) Read(p []byte) (int, error) {
	r.s.wake.Signal()
	return r.s.conn.Read(p)
}

func (s *session) readLoop() error {
	r := bufio.NewReaderSize(wakingReader{s}, 64<<10)
	var body []byte
	for {
		first, err := r.ReadByte()
		if err != nil {
			return err
		}
		n, err := binary.ReadUvarint(r) // the same encoding as MQTT's Variable Byte Integer
		if err != nil {
			return err
		}
		if n > maxInbound {
			return fmt.Errorf("a packet of %d bytes from the client is too large", n)
		}
		body = slices.Grow(body[:0], int(n))[:n]
		if _, err := io.ReadFull(r, body); err != nil {
			return err
		}
		s.mu.Lock()
		err = s.handle(first, &parser{b: body})
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// handle acts on one packet from the client. It returns io.EOF for DISCONNECT.
func (s *session) handle(first byte, p *parser) error {
	kind := first >> 4
	if s.connected == (kind == connect) {
		return errors.New("CONNECT must be the client's first packet, and only that")
	}
	switch kind {
	case connect:
		return s.onConnect(p)
	case subscribe:
		return s.onSubscribe(p)
	case unsubscribe:
		s.onUnsubscribe(p)
	case puback, pubrec, pubcomp:
		return s.onAck(kind, p)
	case publish: // acknowledged and dropped
		p.str()
		switch first >> 1 & 3 {
		case 1:
			s.reply(puback<<4, p.take(2))
		case 2:
			s.reply(pubrec<<4, p.take(2))
		}
	case pubrel:
		s.reply(pubcomp<<4, p.take(2))
	case pingreq:
		s.reply(pingresp<<4, nil)
	case disconnect:
		return io.EOF
	default:
		return fmt.Errorf("unexpected packet type %d from the client", kind)
	}
	return p.err
}

func (s *session) reply(first byte, body []byte) {
	s.replies = appendPacket(s.replies, first, body)
}

func (s *session) onConnect(p *parser) error {
	name, level := p.str(), p.num(1)
	if name != "MQTT" || level != 4 && level != 5 {
		s.reply(connack<<4, []byte{0, 1}) // unacceptable protocol version
		return fmt.Errorf("unsupported protocol %q, level %d", name, level)
	}
	s.connected = true
	s.v5 = level == 5
	p.take(3) // flags and keep-alive: credentials, wills and sessions are ignored
	props := p.properties(s.v5)
	clientID := p.str()
	if p.err != nil {
		return p.err
	}
	if n := props[propReceiveMaximum]; n > 0 {
		s.window = min(s.window, n)
	}
	s.maxPacket = props[propMaxPacketSize]

	var ackProps []byte
	if clientID == "" {
		ackProps = appendString([]byte{propAssignedID}, "firehose-"+s.conn.RemoteAddr().String())
	}
	s.reply(connack<<4, s.appendProperties([]byte{0, 0}, ackProps))
	return nil
}

func (s *session) onSubscribe(p *parser) error {
	ack := s.appendProperties(bytes.Clone(p.take(2)), nil)
	subID := p.properties(s.v5)[propSubscriptionID]
	for more := true; more; more = len(p.b) > 0 {
		filter := p.str()
		qos := byte(min(p.num(1)&3, s.b.cfg.qos))
		if p.err != nil {
			return p.err
		}
		ack = append(ack, qos)
		s.filters[filter] = filter != "$SYS" && !strings.HasPrefix(filter, "$SYS/")
		if s.filters[filter] && s.b.stream.CompareAndSwap(nil, s) {
			s.qos = qos
			s.batch = s.newBatch(subID)
			s.start = time.Now()
			if s.maxPacket > 0 && s.batch.size > s.maxPacket {
				return fmt.Errorf("packets of %d bytes exceed the client's Maximum Packet Size", s.batch.size)
			}
		}
	}
	s.reply(suback<<4, ack)
	s.updateFlow()
	return nil
}

func (s *session) onUnsubscribe(p *parser) {
	ack := s.appendProperties(bytes.Clone(p.take(2)), nil)
	p.properties(s.v5)
	for more := true; more; more = len(p.b) > 0 {
		filter := p.str()
		reason := byte(0)
		if _, ok := s.filters[filter]; !ok {
			reason = 0x11 // no subscription existed
		}
		if s.v5 {
			ack = append(ack, reason)
		}
		delete(s.filters, filter)
	}
	s.reply(unsuback<<4, ack)
	s.updateFlow()
}

// updateFlow pauses the stream while the client has no subscription for it.
func (s *session) updateFlow() {
	s.flowing = false
	for _, data := range s.filters {
		s.flowing = s.flowing || data && s.b.stream.Load() == s
	}
}

func (s *session) onAck(kind byte, p *parser) error {
	rawID := p.take(2)
	id := binary.BigEndian.Uint16(rawID)
	if p.err != nil || s.expect[id] != kind {
		return fmt.Errorf("unexpected acknowledgement (type %d) of packet %d", kind, id)
	}
	if refused := len(p.b) > 0 && p.b[0] >= 0x80; kind == pubrec && !refused {
		s.expect[id] = pubcomp
		s.reply(pubrel<<4|2, rawID)
		return nil
	}
	s.expect[id] = 0
	s.acked++
	s.noteProgress()
	return nil
}

func (s *session) finished() bool {
	return s.sent == s.b.cfg.n && (s.qos == 0 || s.acked == s.sent)
}

func (s *session) noteProgress() {
	if s.finished() && !s.b.complete() {
		close(s.b.delivered)
	}
}
