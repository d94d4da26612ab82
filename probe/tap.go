package probe

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/wire"
)

const (
	pingEvery = 3 * time.Second
	// deadAfter is how long a broker may be silent, though pinged.
	deadAfter = 8 * time.Second
	// leaveTimeout is how long a broker gets to act on a DISCONNECT.
	leaveTimeout = time.Second
)

var (
	errSilent  = errors.New("the broker stopped answering")
	errNotMQTT = errors.New("the reply is not MQTT: check the port, and whether it needs mqtts:// or ws://")
)

// tap stands between paho and the network. It hands PUBLISH packets to a
// Receiver in place, so that paho sees only control packets, and translates
// MQTT 3.1.1, so that paho sees only MQTT 5.
type tap struct {
	net.Conn
	raw      *socket
	receiver Receiver
	scanner  wire.Scanner
	batch    wire.Batch
	buf      []byte
	inbox    bytes.Buffer // control packets for paho
	acks     []byte
	readErr  error

	lastRead atomic.Int64 // since epoch
	accepted atomic.Bool  // the CONNACK has come
	pongs    chan struct{}
	garbled  atomic.Bool   // it sent something that is not MQTT
	goodbye  atomic.Uint32 // the code of the broker's DISCONNECT

	leaving              atomic.Bool // nothing more is counted or sent
	leaveOnce, closeOnce sync.Once
	closed               chan struct{}
	pausedAt             atomic.Pointer[time.Time] // set if a pause of this process ended it

	mu     sync.Mutex // paho holds it while it writes one packet in pieces
	outbox []byte
}

func newTap(stream net.Conn, raw *socket, v5 bool, r Receiver) *tap {
	t := &tap{Conn: stream, raw: raw, receiver: r, buf: make([]byte, readSize), pongs: make(chan struct{}, 1), closed: make(chan struct{})}
	t.scanner = wire.Scanner{V5: v5, WantPayload: r.WantPayload}
	return t
}

// Read runs on paho's reader goroutine, and does all the counting.
func (t *tap) Read(p []byte) (int, error) {
	for t.inbox.Len() == 0 {
		if t.readErr != nil {
			return 0, t.readErr
		}
		n, err := t.Conn.Read(t.buf)
		now := pauses.check() // before the counting, as this may be a backlog
		if n > 0 {
			t.lastRead.Store(int64(now))
		}
		if t.leaving.Load() {
			t.raw.mayNap = false
			t.readErr = err
			continue
		}
		if !t.accepted.Load() && n > 0 && t.scanner.Buffered() == 0 && wire.Type(t.buf[0]>>4) != wire.Connack {
			return 0, errNotMQTT
		}
		if t.readErr = t.scanner.Feed(t.buf[:n], &t.batch, t); t.readErr == nil {
			t.readErr = err
		}
		t.garbled.Store(errors.Is(t.readErr, wire.ErrMalformed))
		if len(t.acks) > 0 {
			t.raw.mayNap = t.raw.mayNap && t.scanner.V5 // 3.1.1 allows few in flight
			t.send(t.acks)
			t.acks = t.acks[:0]
		}
	}
	return t.inbox.Read(p)
}

// Publishes implements wire.Handler. The probe never asks for QoS 2.
func (t *tap) Publishes(batch []wire.Publish) {
	for i := range batch {
		if batch[i].QoS > 0 {
			t.acks = binary.BigEndian.AppendUint16(append(t.acks, byte(wire.Puback)<<4, 2), batch[i].ID)
		}
	}
	t.raw.mayNap, t.raw.messages = true, t.raw.messages+len(batch)
	t.receiver.Publishes(batch)
}

// Control implements wire.Handler.
func (t *tap) Control(first byte, body []byte) error {
	t.raw.mayNap = false
	v5, noProperties := t.scanner.V5, []byte{0}
	parts := [][]byte{body}
	switch kind := wire.Type(first >> 4); {
	case kind == wire.Pingresp:
		select {
		case t.pongs <- struct{}{}:
		default:
		}
		return nil
	case kind == wire.Disconnect:
		if len(body) > 0 {
			t.goodbye.Store(uint32(body[0]))
		}
		return errors.New("the broker closed the connection")
	case len(body) < 2 || kind != wire.Connack && kind != wire.Suback && kind != wire.Unsuback:
		return wire.ErrMalformed
	case kind == wire.Connack:
		// A broker that lacks MQTT 5 refuses it in 3.1.1's words.
		t.accepted.Store(true)
		if len(body) == 2 || body[1] == 1 {
			parts = [][]byte{{body[0], byte(wire.ConnackCode(body[1]))}, noProperties}
		}
	case !v5 && kind == wire.Unsuback:
		parts = [][]byte{body, noProperties, {0}}
	case !v5:
		parts = [][]byte{body[:2], noProperties, body[2:]}
	}
	t.inbox.Write(wire.Append(nil, first, parts...))
	return nil
}

// Lock, Write and Unlock gather one packet from paho, and send it whole.
func (t *tap) Lock() { t.mu.Lock() }

func (t *tap) Write(p []byte) (int, error) {
	t.outbox = append(t.outbox, p...)
	return len(p), nil
}

func (t *tap) Unlock() {
	packet := t.outbox
	t.outbox = nil
	t.mu.Unlock()
	if !t.scanner.V5 && len(packet) > 0 {
		packet = downgrade(packet)
	}
	t.send(packet)
}

// send ends the connection if it fails, once the reader has had time to learn the cause.
func (t *tap) send(packets []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.leaving.Load() {
		return
	}
	_ = t.raw.SetWriteDeadline(time.Now().Add(deadAfter))
	if _, err := t.Conn.Write(packets); err != nil {
		_ = t.raw.SetReadDeadline(time.Now().Add(time.Second))
	}
}

// Close drops the socket, without waiting for a TLS or WebSocket farewell.
func (t *tap) Close() error {
	err := t.raw.Close()
	_ = t.Conn.Close()
	t.closeOnce.Do(func() { close(t.closed) })
	return err
}

// leave sends DISCONNECT, and reads on until the broker hangs up. To close with
// data unread resets the connection, and the broker then logs an error instead.
func (t *tap) leave() {
	t.leaving.Store(true)
	t.leaveOnce.Do(func() {
		if !t.accepted.Load() {
			_ = t.Close()
			return
		}
		giveUp := time.AfterFunc(leaveTimeout, func() { _ = t.Close() })
		defer giveUp.Stop()
		t.mu.Lock()
		_ = t.raw.SetWriteDeadline(time.Time{})
		_, _ = t.Conn.Write([]byte{byte(wire.Disconnect) << 4, 0})
		t.mu.Unlock()
		<-t.closed
	})
}

// downgrade rewrites one of paho's packets as MQTT 3.1.1.
func downgrade(packet []byte) []byte {
	_, n := wire.Varint(packet[1:])
	f := wire.Fields{Rest: packet[1+n:]}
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

func (t *tap) ping() { t.send([]byte{byte(wire.Pingreq) << 4, 0}) }

func (t *tap) silence() time.Duration { return time.Since(epoch) - time.Duration(t.lastRead.Load()) }

// pinger replaces paho's, which cannot see the messages and so would take a
// backlog for a dead connection.
type pinger struct{ *tap }

func (p pinger) Run(ctx context.Context, _ net.Conn, keepAlive uint16) error {
	every := pingEvery
	if keepAlive > 0 { // the broker may have shortened it
		every = min(every, time.Duration(keepAlive)*time.Second)
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			pauses.check()
			if p.silence() > deadAfter && !p.leaving.Load() {
				return errSilent
			}
			p.ping()
		}
	}
}
