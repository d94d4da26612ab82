//go:build unix

package main

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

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
	s := &bt.Script{Subscribe: func(conn net.Conn, _ string, suback []byte) []byte {
		_, _ = conn.Write(suback)
		_ = conn.Close()
		return nil
	}}
	o := startAudit(t, s.Start(t), "--for", "3s").outcome()
	require.Equal(t, model.GapDisconnected, o.gap(t, "probe").Kind)
	require.Less(t, s.Seen().Connects, 10, "it backs off")
	require.Empty(t, o.Findings)
}

func TestBrokerRefusesTheLoginLater(t *testing.T) {
	t.Parallel()
	s := &bt.Script{
		Connect:   func(n int) []byte { return map[bool][]byte{true: {0x20, 3, 0, 0x86, 0}}[n > 2] },
		Subscribe: func(_ net.Conn, _ string, suback []byte) []byte { return append(suback, 0xE0, 1, 0x98) },
	}
	o := startAudit(t, s.Start(t), "--for", "2s").outcome()
	require.Contains(t, o.gap(t, "probe").Detail, "bad user name or password")
	require.Equal(t, 3, o.code)
}

func TestBrokerNeverAnswersASubscribe(t *testing.T) {
	t.Parallel()
	s := &bt.Script{Subscribe: func(net.Conn, string, []byte) []byte { return []byte{} }}
	address := s.Start(t)
	why := startWhy(t, address, "site/#")
	o := startAudit(t, address, "--for", "0").outcome()
	require.Contains(t, o.gap(t, "#").Detail, "did not answer")
	require.Equal(t, model.Partial, o.check("suback-rejected").Status)
	why.requireAnswer(answer{model.Refused, "no-suback", ""})
}

func TestWhyOnABrokerWithoutWildcardsOrSharing(t *testing.T) {
	t.Parallel()
	address := (&bt.Script{Connect: func(int) []byte { return []byte{0x20, 7, 0, 0, 4, 0x28, 0, 0x2A, 0} }}).Start(t)
	startWhy(t, address, "site/#").requireAnswer(answer{model.Refused, "unsupported", ""})
	startWhy(t, address, "$share/g/a").requireAnswer(answer{model.Refused, "unsupported", "a"})
}

func TestMalformedPacketIsAGap(t *testing.T) {
	t.Parallel()
	s := &bt.Script{Subscribe: func(_ net.Conn, _ string, suback []byte) []byte {
		return slices.Concat(suback, bt.Published("a", "x"), []byte{0x36, 1, 0})
	}}
	o := startAudit(t, s.Start(t), "--for", "100ms").outcome()
	require.Contains(t, o.gap(t, "probe").Detail, "malformed")
	require.Positive(t, o.Totals.Messages)
}

func TestHostileTopicsStayText(t *testing.T) {
	t.Parallel()
	names := []string{strings.Repeat("x", 65535), strings.Repeat("a/", 30_000) + "a", "bad/\xff\xfe", "esc/\x1b[2J\u009b31m\u202e", "#/+", "", "/"}
	s := &bt.Script{Subscribe: func(_ net.Conn, _ string, reply []byte) []byte {
		for _, name := range names {
			reply = append(reply, bt.Published(name, "x")...)
		}
		return reply
	}}
	address := s.Start(t)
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
	sent := make(chan struct{}, 1)
	s := &bt.Script{Subscribe: func(conn net.Conn, _ string, suback []byte) []byte {
		_, _ = conn.Write(append(binary.AppendUvarint(append(suback, 0x30), size+4), 0, 1, 'a', 0))
		for piece, i := make([]byte, size/100), 0; i < 100; i++ {
			_, _ = conn.Write(piece)
		}
		sent <- struct{}{}
		return bt.Published("a", "x")
	}}
	p := startAudit(t, s.Start(t), "--for", "3s")
	<-sent
	if runtime.GOOS == "linux" && !raceDetector {
		require.Less(t, p.peakKiB(), 60<<10)
	}
	require.EqualValues(t, size+1, p.outcome().Totals.PayloadBytes)
}

// peakKiB asks /proc, because the figure that a process leaves at its exit starts from its parent's.
func (p *process) peakKiB() (peak int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(figure, &peak)
	require.NoError(p.t, err)
	return peak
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
