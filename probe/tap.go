package probe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"mqttaudit/internal/wire"
)

const (
	// leaveTimeout is how long a broker gets to act on a DISCONNECT.
	leaveTimeout = time.Second
	ackSize      = 4 // bytes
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
	window   window
	readErr  error

	lastRead atomic.Int64 // since epoch
	accepted atomic.Bool  // the CONNACK has come
	pongs    chan struct{}
	garbled  atomic.Bool   // it sent something that is not MQTT
	goodbye  atomic.Uint32 // the code of the broker's DISCONNECT
	referral atomic.Value  // the other server that it names, as a string

	leaving              atomic.Bool // nothing more is counted or sent
	leaveOnce, closeOnce sync.Once
	closed               chan struct{}
	pausedAt             atomic.Pointer[time.Time] // set if a pause of this process ended it

	mu     sync.Mutex // paho holds it while it writes one packet in pieces
	outbox []byte
}

func newTap(stream net.Conn, raw *socket, protocol Protocol, r Receiver) *tap {
	t := &tap{
		Conn:     stream,
		raw:      raw,
		receiver: r,
		scanner:  wire.Scanner{V5: protocol == V5, WantPayload: r.WantPayload},
		buf:      make([]byte, readSize),
		pongs:    make(chan struct{}, 1),
		closed:   make(chan struct{}),
	}
	// Not in readOnce, which TLS and WebSocket end at each message.
	raw.beforeRead, raw.afterRead = t.sendAcks, t.noteRead
	return t
}

// Read runs on paho's reader goroutine, and does all the counting.
func (t *tap) Read(p []byte) (int, error) {
	for t.inbox.Len() == 0 {
		if t.readErr != nil {
			return 0, t.readErr
		}
		t.readErr = t.readOnce()
	}
	return t.inbox.Read(p)
}

func (t *tap) readOnce() error {
	n, readErr := t.Conn.Read(t.buf)
	if t.leaving.Load() {
		t.raw.mayNap = false
		return readErr
	}
	if n == 0 {
		return readErr
	}
	atStart := !t.accepted.Load() && t.scanner.Buffered() == 0
	if atStart && wire.Type(t.buf[0]>>4) != wire.Connack {
		return errNotMQTT
	}
	scanErr := t.scanner.Feed(t.buf[:n], &t.batch, t)
	if scanErr != nil {
		t.garbled.Store(errors.Is(scanErr, wire.ErrMalformed))
		return scanErr
	}
	return readErr
}

// noteRead comes before the counting, as what was read may be the backlog of a pause.
func (t *tap) noteRead(bytes int) {
	now := pauses.check()
	if bytes > 0 && !t.leaving.Load() {
		t.lastRead.Store(int64(now))
	}
}

func (t *tap) sendAcks() {
	if len(t.acks) == 0 {
		return
	}
	t.raw.limits = lightNaps // so that no wide window fills
	// MQTT 3.1.1 always allows few in flight.
	if !t.scanner.V5 || t.window.mayBeFull(len(t.acks)/ackSize, time.Now()) {
		t.raw.mayNap = false
		t.raw.nap = minNap
	}
	t.send(t.acks)
	t.acks = t.acks[:0]
}

// Publishes implements wire.Handler. The probe never asks for QoS 2.
func (t *tap) Publishes(batch []wire.Publish) {
	for i := range batch {
		if batch[i].QoS > 0 {
			t.acks = append(t.acks, byte(wire.Puback)<<4, 2)
			t.acks = binary.BigEndian.AppendUint16(t.acks, batch[i].ID)
		}
	}
	t.raw.mayNap = true
	t.raw.messages += len(batch)
	t.receiver.Publishes(batch)
}

// Control implements wire.Handler.
func (t *tap) Control(first byte, body []byte) error {
	t.raw.mayNap = false
	switch kind := wire.Type(first >> 4); kind {
	case wire.Pingresp:
		nudge(t.pongs)
		return nil
	case wire.Disconnect:
		if len(body) > 0 {
			rest := wire.Fields{Rest: body[1:]}
			t.referral.Store(string(rest.Properties(t.scanner.V5).ServerReference))
			t.goodbye.Store(uint32(body[0]))
		}
		return errGoodbye
	case wire.Connack, wire.Suback, wire.Unsuback:
		if len(body) < 2 {
			return wire.ErrMalformed
		}
		t.accepted.Store(true)
		t.inbox.Write(wire.Append(nil, first, upgrade(kind, body, t.scanner.V5)...))
		return nil
	}
	return wire.ErrMalformed
}

// nudge signals on a channel with room for one, unless a signal is waiting there.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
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
	_ = t.SetWriteDeadline(time.Now().Add(deadAfter))
	if _, err := t.Conn.Write(packets); err != nil {
		time.AfterFunc(time.Second, func() { _ = t.raw.Close() })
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
		_ = t.SetWriteDeadline(time.Time{})
		_, _ = t.Conn.Write([]byte{byte(wire.Disconnect) << 4, 0})
		t.mu.Unlock()
		<-t.closed
	})
}

func (t *tap) ping() { t.send([]byte{byte(wire.Pingreq) << 4, 0}) }

func (t *tap) silence() time.Duration { return time.Since(epoch) - time.Duration(t.lastRead.Load()) }
