//go:build unix

package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/wire"
)

// script is a broker that misbehaves in ways that no real one can be made to.
// Each field is optional, and returns the reply; nil is the right one.
type script struct {
	connect func(n int64) []byte
	// subscribe is for filters outside $SYS.
	subscribe func(conn net.Conn, suback []byte) []byte
	connects  atomic.Int64
}

func (s *script) start(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go s.serve(conn)
		}
	}()
	return l.Addr().String()
}

func (s *script) serve(conn net.Conn) {
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		first, _ := in.ReadByte()
		size, err := binary.ReadUvarint(in)
		body := make([]byte, size)
		if _, rest := io.ReadFull(in, body); err != nil || rest != nil {
			return
		}
		var reply, other []byte
		switch wire.Type(first >> 4) {
		case wire.Connect:
			if reply = []byte{0x20, 3, 0, 0, 0}; s.connect != nil {
				other = s.connect(s.connects.Add(1))
			}
		case wire.Subscribe:
			if reply = []byte{0x90, 4, body[0], body[1], 0, 0}; s.subscribe != nil && !strings.Contains(string(body), "$SYS") {
				other = s.subscribe(conn, reply)
			}
		case wire.Pingreq:
			reply = []byte{0xD0, 0}
		}
		if other != nil {
			reply = other
		}
		_, _ = conn.Write(reply)
	}
}

func published(name string) []byte {
	return wire.Append(nil, 0x30, binary.BigEndian.AppendUint16(nil, uint16(len(name))), []byte(name), []byte{0, 'x'})
}

func (o outcome) gap(t *testing.T, source string) model.Gap {
	t.Helper()
	i := slices.IndexFunc(o.Coverage.Gaps, func(g model.Gap) bool { return g.Source == source })
	require.NotEqual(t, -1, i, o.Coverage.Gaps)
	return o.Coverage.Gaps[i]
}

func TestBrokerHangs(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	bt.Connect(t, m.Address, "gw").Repeat(0, "site/a")
	p := startAudit(t, m.Address, "-t", "site/#", "--for", "7s", "--policy", bt.WriteFile(t, "p.yaml", plantPolicy))
	awaitProbe(t, m, "site/#")
	some := bt.Connect(t, m.Address, "hmi-1").Subscribe("site/a", 0)
	bt.Until(t, "some traffic", func() bool { n, _, _ := some.Received(); return n >= 40 })
	m.Signal(syscall.SIGSTOP)
	defer m.Signal(syscall.SIGCONT)

	o := p.outcome()
	require.Contains(t, o.gap(t, "probe").Detail, "stopped answering")
	require.InDelta(t, 20, o.Totals.Rate, 4, "the silent time is left out")
	require.Equal(t, 3, o.code)
}

func TestBrokerAcceptsAndDrops(t *testing.T) {
	t.Parallel()
	s := &script{connect: func(int64) []byte { return nil }, subscribe: func(conn net.Conn, suback []byte) []byte {
		_, _ = conn.Write(suback)
		_ = conn.Close()
		return nil
	}}
	o := startAudit(t, s.start(t), "--for", "3s").outcome()
	require.Equal(t, model.GapDisconnected, o.gap(t, "probe").Kind)
	require.Less(t, s.connects.Load(), int64(10), "it backs off")
	require.Empty(t, o.Findings)
}

func TestBrokerRefusesTheLoginLater(t *testing.T) {
	t.Parallel()
	s := &script{
		connect:   func(n int64) []byte { return map[bool][]byte{true: {0x20, 3, 0, 0x86, 0}}[n > 2] },
		subscribe: func(_ net.Conn, suback []byte) []byte { return append(suback, 0xE0, 1, 0x98) },
	}
	o := startAudit(t, s.start(t), "--for", "2s").outcome()
	require.Contains(t, o.gap(t, "probe").Detail, "bad user name or password")
	require.Equal(t, 3, o.code)
}

func TestBrokerNeverAnswersASubscribe(t *testing.T) {
	t.Parallel()
	s := &script{subscribe: func(net.Conn, []byte) []byte { return []byte{} }}
	address := s.start(t)
	why := startWhy(t, address, "site/#")
	o := startAudit(t, address, "--for", "0").outcome()
	require.Contains(t, o.gap(t, "#").Detail, "did not answer")
	require.Equal(t, model.Partial, o.check("suback-rejected").Status)
	why.requireAnswer(answer{model.Refused, "no-suback", ""})
}

func TestWhyOnABrokerWithoutWildcardsOrSharing(t *testing.T) {
	t.Parallel()
	address := (&script{connect: func(int64) []byte { return []byte{0x20, 7, 0, 0, 4, 0x28, 0, 0x2A, 0} }}).start(t)
	startWhy(t, address, "site/#").requireAnswer(answer{model.Refused, "unsupported", ""})
	startWhy(t, address, "$share/g/a").requireAnswer(answer{model.Refused, "unsupported", "a"})
}

func TestMalformedPacketIsAGap(t *testing.T) {
	t.Parallel()
	s := &script{subscribe: func(_ net.Conn, suback []byte) []byte {
		return slices.Concat(suback, published("a"), []byte{0x36, 1, 0})
	}}
	o := startAudit(t, s.start(t), "--for", "100ms").outcome()
	require.Contains(t, o.gap(t, "probe").Detail, "malformed")
	require.Positive(t, o.Totals.Messages)
}

func TestHostileTopicsStayText(t *testing.T) {
	t.Parallel()
	names := []string{strings.Repeat("x", 65535), strings.Repeat("a/", 30_000) + "a", "bad/\xff\xfe", "esc/\x1b[2J\u009b31m\u202e", "#/+", "", "/"}
	s := &script{subscribe: func(_ net.Conn, reply []byte) []byte {
		for _, name := range names {
			reply = append(reply, published(name)...)
		}
		return reply
	}}
	address := s.start(t)
	for _, args := range [][]string{{"audit", "--top", "0"}, {"audit", "--format", "json"}, {"size", address, "#"}, {"why", address, "ESC/#"}} {
		if args[0] == "audit" {
			args = append(args, address)
		}
		p := start(t, append(args, "--for", "1s")...)
		require.NotEqual(t, 2, p.wait(), p.stderr.String())
		require.NotRegexp(t, "[\x1b\u009b\u202e]", p.stdout.String())
		require.Equal(t, strings.ToValidUTF8(p.stdout.String(), "?"), p.stdout.String())
	}
	require.Equal(t, len(names), startAudit(t, address, "--for", "100ms").outcome().Totals.Topics)
}

func TestHugeMessageNeedsNoMemory(t *testing.T) {
	t.Parallel()
	const size = 100_000_000
	s := &script{subscribe: func(conn net.Conn, suback []byte) []byte {
		_, _ = conn.Write(append(binary.AppendUvarint(append(suback, 0x30), size+4), 0, 1, 'a', 0))
		for piece, i := make([]byte, size/100), 0; i < 100; i++ {
			_, _ = conn.Write(piece)
		}
		return published("a")
	}}
	p := startAudit(t, s.start(t), "--for", "1s")
	require.EqualValues(t, size+1, p.outcome().Totals.PayloadBytes)
	if peak := p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; runtime.GOOS == "linux" && !raceDetector {
		require.Less(t, peak, int64(60<<10), "KiB")
	}
}

func TestFullDiskAndClosedPipe(t *testing.T) {
	t.Parallel()
	evidence := bt.WriteFile(t, "m.log", "1000000000: New client connected from 10.0.0.7:1 as a (p2, c1, k60).\n")
	r, w, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, r.Close())
	piped := command(t, "audit", "--log", evidence, "-o", "result.json")
	piped.cmd.Stdout = w
	require.NoError(t, piped.cmd.Start())
	require.NotZero(t, piped.wait())
	require.Empty(t, piped.stderr.String())
	require.FileExists(t, piped.cmd.Dir+"/result.json")

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("there is no /dev/full here")
	}
	p := command(t, "audit", "--log", evidence)
	p.cmd.Stdout = full
	require.NoError(t, p.cmd.Start())
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "no space left")
}

func TestTinyTerminal(t *testing.T) {
	t.Parallel()
	s := openScreen(t, "demo")
	s.await("eng-laptop-7")
	s.tmux("resize-window", "-x", "20", "-y", "5")
	s.tmux("send-keys", "2", "Enter", "4", "5", "?", "?", "1")
	s.tmux("resize-window", "-x", "160", "-y", "50")
	s.await("eng-laptop-7", "q quit")
}
