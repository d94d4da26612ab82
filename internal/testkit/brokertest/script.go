package brokertest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// Script is an MQTT 5 broker that needs no installing, and misbehaves in ways
// that no real one can be made to. Each hook is optional, and returns the
// reply; nil is the right one.
type Script struct {
	// Connect gets the number of the connection, from 1.
	Connect func(n int) []byte
	// Subscribe is for filters outside $SYS. It gets the SUBACK that would grant the filter.
	Subscribe func(conn net.Conn, filter string, suback []byte) []byte

	// Match, if set, replaces the standard's matching.
	Match func(filter, name string) bool

	mu   sync.Mutex
	held map[net.Conn][]string
	seen Seen
}

// Seen is what a Script has been sent.
type Seen struct {
	Connects, Disconnects, Pings int
	Open                         int      // connections
	Filters                      []string // of each SUBSCRIBE, in order
}

// Start listens until the test ends, and returns the address.
func (s *Script) Start(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", Loopback(0))
	require.NoError(t, err)
	s.held = map[net.Conn][]string{}
	if s.Match == nil {
		s.Match = topic.Match
	}
	t.Cleanup(func() {
		_ = l.Close()
		s.HangUp()
	})
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go s.serve(conn)
		}
	}()
	return l.Addr().String()
}

// Seen returns what has come so far.
func (s *Script) Seen() Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.seen
	seen.Open = len(s.held)
	seen.Filters = slices.Clone(seen.Filters)
	return seen
}

// Publish sends a message to each connection, once for each of its filters that matches.
func (s *Script) Publish(name, payload string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn, filters := range s.held {
		for _, filter := range filters {
			if s.Match(filter, name) {
				_, _ = conn.Write(Published(name, payload))
			}
		}
	}
}

// HangUp closes every connection.
func (s *Script) HangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.held {
		_ = conn.Close()
	}
}

// Published is a live PUBLISH at QoS 0.
func Published(name, payload string) []byte {
	return wire.Append(nil, 0x30, str(name), []byte{0}, []byte(payload))
}

// Retained is a PUBLISH from the retained snapshot.
func Retained(name, payload string) []byte {
	return wire.Append(nil, 0x31, str(name), []byte{0}, []byte(payload))
}

// Refuse turns a granting SUBACK into one with another code.
func Refuse(suback []byte, code wire.Code) []byte {
	return append(slices.Clone(suback[:len(suback)-1]), byte(code))
}

func (s *Script) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Script) serve(conn net.Conn) {
	s.update(func() { s.held[conn] = nil })
	defer conn.Close()
	defer s.update(func() { delete(s.held, conn) })
	in := bufio.NewReader(conn)
	for {
		kind, body, err := readPacket(in)
		if err != nil {
			return
		}
		var reply []byte
		switch kind {
		case wire.Connect:
			reply = s.connack()
		case wire.Subscribe:
			reply = s.suback(conn, body)
		case wire.Unsubscribe:
			reply = s.unsuback(conn, body)
		case wire.Pingreq:
			s.update(func() { s.seen.Pings++ })
			reply = []byte{0xD0, 0}
		case wire.Disconnect:
			s.update(func() { s.seen.Disconnects++ })
			return
		}
		_, _ = conn.Write(reply)
	}
}

func readPacket(in *bufio.Reader) (wire.Type, []byte, error) {
	first, err := in.ReadByte()
	if err != nil {
		return 0, nil, err
	}
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return 0, nil, err
	}
	body := make([]byte, size)
	_, err = io.ReadFull(in, body)
	return wire.Type(first >> 4), body, err
}

func (s *Script) connack() []byte {
	var n int
	s.update(func() {
		s.seen.Connects++
		n = s.seen.Connects
	})
	if s.Connect != nil {
		if reply := s.Connect(n); reply != nil {
			return reply
		}
	}
	return []byte{0x20, 3, 0, 0, 0}
}

// firstFilter reads a SUBSCRIBE or UNSUBSCRIBE. The rest starts with the filter's options.
func firstFilter(body []byte) (filter string, rest []byte) {
	f := wire.Fields{Rest: body[2:]}
	f.Properties(true)
	size := binary.BigEndian.Uint16(f.Take(2))
	filter = string(f.Take(int(size)))
	return filter, f.Rest
}

func (s *Script) suback(conn net.Conn, body []byte) []byte {
	filter, options := firstFilter(body)
	s.update(func() { s.seen.Filters = append(s.seen.Filters, filter) })
	granted := []byte{0x90, 4, body[0], body[1], 0, options[0] & 3}
	reply := granted
	if s.Subscribe != nil && !strings.HasPrefix(filter, "$SYS") {
		if scripted := s.Subscribe(conn, filter, slices.Clone(granted)); scripted != nil {
			reply = scripted
		}
	}
	if strings.Contains(string(reply), string(granted)) {
		s.update(func() { s.held[conn] = append(s.held[conn], filter) })
	}
	return reply
}

func (s *Script) unsuback(conn net.Conn, body []byte) []byte {
	filter, _ := firstFilter(body)
	s.update(func() {
		s.held[conn] = slices.DeleteFunc(s.held[conn], func(held string) bool { return held == filter })
	})
	return []byte{0xB0, 4, body[0], body[1], 0, 0}
}
