package probe

import (
	"bufio"
	"io"
	"net"
	"time"
)

// Brokers write each message on its own, and waking for each costs far more
// than counting it. So the reader naps when it has caught up, to let the next
// ones gather.
const (
	readSize       = 256 << 10
	minNap, maxNap = time.Millisecond, 10 * time.Millisecond
)

// napLimits says when a nap is taken, and how long it is.
type napLimits struct {
	shortRead int // it follows a read of fewer bytes
	messages  int // it shortens as the rate rises, to gather about this many
}

var (
	// Many hundreds of tiny segments in one nap make the kernel drop some, and the broker then drops messages.
	lightNaps = napLimits{shortRead: 32 << 10, messages: 300}
	// Where the kernel ends a nap before its buffer is full, there is no such danger.
	deepNaps = napLimits{shortRead: readSize, messages: 10_000}
)

// napReader reads a connection, and can wait for data to gather.
type napReader interface {
	io.Reader
	nap(atMost time.Duration)
}

// sleeper is the napReader that works on any connection.
type sleeper struct{ io.Reader }

func (sleeper) nap(d time.Duration) { time.Sleep(d) }

// socket is the TCP connection, read in large pieces whatever is layered on it.
// Only the reading goroutine uses its fields.
type socket struct {
	net.Conn
	source   napReader
	buffered *bufio.Reader
	limits   napLimits
	lastRead int  // bytes
	mayNap   bool // a delay would hold nothing up
	nap      time.Duration
	messages int // since the last nap
	// These are called around each read from the kernel, when all that came before has been used.
	beforeRead func()
	afterRead  func(bytes int)
}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn, source: sleeper{conn}, limits: lightNaps, nap: minNap, beforeRead: func() {}, afterRead: func(int) {}}
	if guarded, ok := newGuardedReader(conn); ok {
		s.source, s.limits = guarded, deepNaps
	}
	s.buffered = bufio.NewReaderSize(napper{s}, readSize)
	return s
}

func (s *socket) Read(p []byte) (int, error) { return s.buffered.Read(p) }

type napper struct{ *socket }

func (s napper) Read(p []byte) (n int, err error) {
	s.beforeRead()
	if s.mayNap && s.lastRead < s.limits.shortRead {
		fitting := s.nap * time.Duration(s.limits.messages) / time.Duration(s.messages+1)
		s.nap = max(minNap, min(fitting, 2*s.nap, maxNap))
		s.messages = 0
		s.source.nap(s.nap)
	}
	s.lastRead, err = s.source.Read(p)
	s.afterRead(s.lastRead)
	return s.lastRead, err
}
