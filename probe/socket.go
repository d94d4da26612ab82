package probe

import (
	"bufio"
	"net"
	"time"
)

// Brokers write each message on its own, and waking for each costs far more
// than counting it. So after a short read the reader naps, to let the next ones
// gather. Many hundreds of tiny segments in one nap make the kernel drop some,
// and the broker then drops messages, so the nap shortens as the rate rises.
const (
	readSize       = 256 << 10
	shortRead      = 32 << 10
	minNap, maxNap = time.Millisecond, 10 * time.Millisecond
	messagesPerNap = 300
)

// socket is the TCP connection, read in large pieces whatever is layered on it.
// Only the reading goroutine uses its fields.
type socket struct {
	net.Conn
	buffered *bufio.Reader
	short    bool
	mayNap   bool // a delay would hold nothing up
	nap      time.Duration
	messages int // since the last nap
	// drained is called when all that had come has been read. It may be nil.
	drained func()
}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn, nap: minNap}
	s.buffered = bufio.NewReaderSize(napper{s}, readSize)
	return s
}

func (s *socket) Read(p []byte) (int, error) { return s.buffered.Read(p) }

type napper struct{ *socket }

func (s napper) Read(p []byte) (int, error) {
	if s.drained != nil {
		s.drained()
	}
	if s.short && s.mayNap {
		fitting := s.nap * messagesPerNap / time.Duration(s.messages+1)
		s.nap = max(minNap, min(fitting, 2*s.nap, maxNap))
		s.messages = 0
		time.Sleep(s.nap)
	}
	n, err := s.Conn.Read(p)
	s.short = n < shortRead
	return n, err
}
