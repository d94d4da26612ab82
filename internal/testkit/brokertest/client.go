package brokertest

import (
	"crypto/tls"
	"encoding/binary"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/wire"
)

// Login is how a test client connects. The zero value is MQTT 5 with a clean session.
type Login struct {
	ID, User, Password string
	V311               bool
	Persistent         bool
	// MQTT 5 can ask for each half of Persistent alone: to resume a session, or to keep this one.
	Resumes, Keeps bool
	ReceiveMaximum uint16
	MaxPacketSize  uint32
	TLS            *tls.Config
	// Will is the topic of a retained will.
	Will string
	// Stalled makes the client never acknowledge a message.
	Stalled bool
}

// Client is a plain MQTT client that counts what it receives.
type Client struct {
	t       testing.TB
	login   Login
	conn    net.Conn
	replies chan []byte
	done    chan struct{}

	mu       sync.Mutex
	nextID   uint16
	received map[string]int
	bytes    int
}

func str(s string) []byte { return append(binary.BigEndian.AppendUint16(nil, uint16(len(s))), s...) }

// Connect connects a client with this ID and no other settings.
func Connect(t testing.TB, address, id string) *Client {
	t.Helper()
	return ConnectAs(t, address, Login{ID: id})
}

// ConnectAs connects a client until the test ends.
func ConnectAs(t testing.TB, address string, l Login) *Client {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	if l.TLS != nil {
		conn = tls.Client(conn, l.TLS)
	}
	c := &Client{t: t, login: l, conn: conn, replies: make(chan []byte, 16), done: make(chan struct{}), received: map[string]int{}}
	t.Cleanup(func() { _ = conn.Close() })
	go c.read()

	head, tail := append(str("MQTT"), 5, 2, 0, 0), str(l.ID)
	var props []byte
	if l.V311 {
		head[6] = 4
	}
	if l.Persistent || l.Resumes {
		head[7] = 0
	}
	if l.Persistent || l.Keeps {
		props = []byte{0x11, 0, 1, 0, 0}
	}
	if l.ReceiveMaximum > 0 {
		props = binary.BigEndian.AppendUint16(append(props, 0x21), l.ReceiveMaximum)
	}
	if l.MaxPacketSize > 0 {
		props = binary.BigEndian.AppendUint32(append(props, 0x27), l.MaxPacketSize)
	}
	if l.Will != "" {
		head[7] |= 0x2C
		tail = slices.Concat(tail, c.properties(nil), str(l.Will), str("offline"))
	}
	if l.User != "" {
		head[7], tail = head[7]|0xC0, slices.Concat(tail, str(l.User), str(l.Password))
	}
	require.Zero(t, c.request(0x10, head, c.properties(props), tail)[1], "CONNACK")
	return c
}

func (c *Client) properties(props []byte) []byte {
	if c.login.V311 {
		return nil
	}
	return append([]byte{byte(len(props))}, props...)
}

func (c *Client) id() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nextID = c.nextID%65535 + 1
	return binary.BigEndian.AppendUint16(nil, c.nextID)
}

func (c *Client) send(first byte, parts ...[]byte) {
	_, _ = c.conn.Write(wire.Append(nil, first, parts...))
}

func (c *Client) request(first byte, parts ...[]byte) []byte {
	c.t.Helper()
	c.send(first, parts...)
	select {
	case reply := <-c.replies:
		return reply
	case <-time.After(30 * time.Second):
		c.t.Fatalf("%s got no reply to packet %#x", c.login.ID, first)
		return nil
	}
}

// Try subscribes with an options byte, whose low bits are the QoS, and returns the SUBACK code.
func (c *Client) Try(filter string, options byte) wire.Code {
	c.t.Helper()
	ack := c.request(0x82, c.id(), c.properties(nil), str(filter), []byte{options})
	return wire.Code(ack[len(ack)-1])
}

// Refused subscribes, and reports whether the broker turned the filter down, by a code or by hanging up.
func (c *Client) Refused(filter string, options byte) bool {
	c.t.Helper()
	c.send(0x82, c.id(), c.properties(nil), str(filter), []byte{options})
	select {
	case ack := <-c.replies:
		return !wire.Code(ack[len(ack)-1]).Granted()
	case <-c.done:
		return true
	case <-time.After(30 * time.Second):
		c.t.Fatalf("%s got no reply to its SUBSCRIBE", c.login.ID)
		return false
	}
}

// Subscribe is Try for a filter that must be granted.
func (c *Client) Subscribe(filter string, options byte) *Client {
	c.t.Helper()
	require.True(c.t, c.Try(filter, options).Granted(), filter)
	return c
}

// Unsubscribe gives a filter up.
func (c *Client) Unsubscribe(filter string) { c.request(0xA2, c.id(), c.properties(nil), str(filter)) }

// Publish sends a message at QoS 0 or 1, without waiting.
func (c *Client) Publish(topic string, qos byte, payload []byte) {
	var id []byte
	if qos > 0 {
		id = c.id()
	}
	c.send(0x30|qos<<1, str(topic), id, c.properties(nil), payload)
}

// Retain publishes a retained message.
func (c *Client) Retain(topic, payload string) {
	c.send(0x31, str(topic), c.properties(nil), []byte(payload))
}

// RetainQoS1 is Retain at QoS 1.
func (c *Client) RetainQoS1(topic, payload string) {
	c.send(0x33, str(topic), c.id(), c.properties(nil), []byte(payload))
}

// Repeat publishes to each topic 20 times a second, until the test ends.
func (c *Client) Repeat(qos byte, topics ...string) *Client {
	go func() {
		for tick := time.Tick(50 * time.Millisecond); ; {
			for _, topic := range topics {
				c.Publish(topic, qos, []byte("21.5"))
			}
			select {
			case <-tick:
			case <-c.done:
				return
			}
		}
	}()
	return c
}

// Sync returns when the broker has answered a ping, and so has handled what came before.
func (c *Client) Sync() { c.request(0xC0) }

// Close disconnects.
func (c *Client) Close() {
	c.send(0xE0)
	_ = c.conn.SetReadDeadline(time.Now().Add(time.Second))
	<-c.done
	_ = c.conn.Close()
}

// Drop ends the connection with no DISCONNECT, so that the broker publishes its will.
func (c *Client) Drop() { _ = c.conn.Close() }

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Address is the client's end of the connection.
func (c *Client) Address() string { return c.conn.LocalAddr().String() }

// Received is the messages so far, their bytes on the wire, and their sorted topics.
func (c *Client) Received() (messages, bytes int, topics []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, n := range c.received {
		messages, topics = messages+n, append(topics, topic)
	}
	slices.Sort(topics)
	return messages, c.bytes, topics
}

func (c *Client) read() {
	defer close(c.done)
	scanner, batch, buf := wire.Scanner{V5: !c.login.V311}, new(wire.Batch), make([]byte, 64<<10)
	for {
		n, err := c.conn.Read(buf)
		if scanner.Feed(buf[:n], batch, handler{c}) != nil || err != nil {
			return
		}
	}
}

type handler struct{ *Client }

func (c handler) Publishes(batch []wire.Publish) {
	for _, p := range batch {
		c.mu.Lock()
		c.received[string(p.Topic)]++
		c.bytes += int(p.Size)
		c.mu.Unlock()
		if p.QoS == 1 && !c.login.Stalled {
			c.send(0x40, binary.BigEndian.AppendUint16(nil, p.ID))
		}
	}
}

func (c handler) Control(first byte, body []byte) error {
	if kind := wire.Type(first >> 4); kind != wire.Puback && kind != wire.Disconnect {
		c.replies <- slices.Clone(body)
	}
	return nil
}

// Sparkplug returns a Sparkplug B payload.
func Sparkplug(seq, metrics int) []byte {
	return binary.AppendUvarint(append(slices.Repeat([]byte{0x12, 2, 0x10, 7}, metrics), 0x18), uint64(seq))
}
