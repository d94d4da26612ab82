package sockets

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"golang.org/x/sys/unix"

	"mqttaudit/internal/evidence"
	bt "mqttaudit/internal/testkit/brokertest"
)

func listen(t testing.TB, address string) (net.Listener, Listener) {
	server, err := net.Listen("tcp", address)
	if err != nil {
		t.Skipf("this machine has no %s: %v", address, err)
	}
	t.Cleanup(func() { _ = server.Close() })
	bound := netip.MustParseAddrPort(server.Addr().String())
	return server, Listener{Port: bound.Port(), Address: bound.Addr()}
}

// connect returns both ends of a new connection.
func connect(t testing.TB, server net.Listener) (client, accepted net.Conn) {
	client, err := net.Dial("tcp", server.Addr().String())
	require.NoError(t, err)
	accepted, err = server.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), accepted.Close() })
	return client, accepted
}

func transfer(t testing.TB, from, to net.Conn, bytes int) {
	_, err := from.Write(make([]byte, bytes))
	require.NoError(t, err)
	_, err = io.ReadFull(to, make([]byte, bytes))
	require.NoError(t, err)
}

func load(t testing.TB, place Place) *Source {
	s := New(Options{Place: place, Store: evidence.NewStore()})
	require.NoError(t, s.Load(t.Context()))
	t.Cleanup(s.Close)
	return s
}

// counted reads a source as if some seconds had passed, and returns its connections by name.
func counted(t testing.TB, s *Source, seconds int) map[string]Connection {
	at := time.Now().Add(time.Duration(seconds) * time.Second)
	require.NoError(t, s.read(at))
	byName := map[string]Connection{}
	for _, c := range s.reading(at).Connections {
		byName[c.Name] = c
	}
	return byName
}

func TestTheKernelCountsTheListenersBytesExactly(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			first, a := listen(t, address)
			second, b := listen(t, address)
			unrelated, _ := listen(t, address)
			connect(t, unrelated)
			idle, _ := connect(t, first)
			client, accepted := connect(t, second)
			transfer(t, client, accepted, 77)
			transfer(t, accepted, client, 5000)

			s := load(t, Place{PID: os.Getpid(), Listeners: []Listener{a, b}})
			var got map[string]Connection
			bt.Until(t, "the acknowledgement", func() bool {
				got = counted(t, s, 0)
				return got[client.LocalAddr().String()].Queued == 0
			})
			require.Len(t, got, 2)
			require.Equal(t, a, got[idle.LocalAddr().String()].Listener)
			c := got[client.LocalAddr().String()]
			require.Equal(t, []any{b, uint64(5000), uint64(77)}, []any{c.Listener, c.Written, c.Received})
			require.Contains(t, s.open[c.Cookie].identity, " net:[")
		})
	}
}

func TestTheSamePortOnAnotherAddressIsNotTheBrokers(t *testing.T) {
	t.Parallel()
	server, l := listen(t, "127.0.0.1:0")
	connect(t, server)
	l.Address = netip.MustParseAddr("127.0.0.2")
	require.Empty(t, counted(t, load(t, Place{Listeners: []Listener{l}}), 0))
}

func TestAReaderThatStopsHasABacklog(t *testing.T) {
	t.Parallel()
	server, l := listen(t, "127.0.0.1:0")
	client, accepted := connect(t, server)
	require.NoError(t, accepted.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	written, _ := accepted.Write(make([]byte, 64<<20))
	s := load(t, Place{Listeners: []Listener{l}})
	require.EqualValues(t, written, counted(t, s, 20)[client.LocalAddr().String()].Written)
	require.InDelta(t, 20, s.Store.Account(time.Now(), time.Now()).Clients[0].Socket.BacklogSeconds, 5)
}

func TestTheAuditorsConnectionsAreLeftOut(t *testing.T) {
	t.Parallel()
	server, l := listen(t, "127.0.0.1:0")
	proxy, _ := listen(t, "127.0.0.1:0")
	s := load(t, Place{Listeners: []Listener{l}})
	probe := s.Store.Source("probe", evidence.Probe)

	direct, _ := connect(t, server)
	probe.Connected(time.Now(), evidence.Client{ID: "direct", Address: direct.LocalAddr().String()}, true)
	outer, proxyIn := connect(t, proxy)
	proxyOut, inner := connect(t, server)
	transfer(t, outer, proxyIn, 31)
	transfer(t, proxyOut, inner, 31)
	probe.Connected(time.Now(), evidence.Client{ID: "proxied", Address: outer.LocalAddr().String()}, true)
	stranger, accepted := connect(t, server)
	transfer(t, stranger, accepted, 40)

	require.Empty(t, counted(t, s, 0), "they are too new to tell")
	bt.Until(t, "only the stranger", func() bool { return len(counted(t, s, 2)) == 1 })
	require.Contains(t, counted(t, s, 2), stranger.LocalAddr().String())
}

// isolated runs f in a new network namespace with only loopback.
func isolated(t *testing.T, f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	require.NoError(t, err)
	defer home.Close()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		bt.Skip(t, "a network namespace needs root: "+err.Error())
	}
	defer func() { require.NoError(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET)) }()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	require.NoError(t, err)
	defer unix.Close(fd)
	loopback, err := unix.NewIfreq("lo")
	require.NoError(t, err)
	loopback.SetUint16(unix.IFF_UP)
	require.NoError(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback))
	f()
}

// It is not parallel: the thread that it moves may be the one that /proc/self describes.
func TestABrokerInItsOwnNamespace(t *testing.T) {
	broker := exec.Command("sleep", "60")
	var l Listener
	var client net.Conn
	isolated(t, func() {
		var server net.Listener
		server, l = listen(t, "127.0.0.1:0")
		client, _ = connect(t, server)
		require.NoError(t, broker.Start())
	})
	stop := func() { _, _ = broker.Process.Kill(), broker.Wait() }
	defer stop()

	s := load(t, Place{PID: broker.Process.Pid, Listeners: []Listener{l}})
	require.Contains(t, counted(t, s, 0), client.LocalAddr().String())
	stop()
	require.ErrorIs(t, s.read(time.Now()), errBrokerLeft)
}

type attributorFunc func(Reading)

func (f attributorFunc) Attribute(r Reading) { f(r) }

func TestAnAttributorsInferencesReachTheClient(t *testing.T) {
	t.Parallel()
	server, l := listen(t, "127.0.0.1:0")
	client, accepted := connect(t, server)
	transfer(t, accepted, client, 4)
	s := load(t, Place{Listeners: []Listener{l}})
	ctx, stop := context.WithCancel(t.Context())
	s.SetAttributor(attributorFunc(func(r Reading) {
		s.Evidence().Infer(r.At, r.Connections[0].Name, []evidence.Inference{{Filter: "site/#"}})
		stop()
	}))
	var following sync.WaitGroup
	following.Go(func() { s.Follow(ctx) })
	following.Wait()
	sub := s.Store.Account(time.Now(), time.Now()).Subscriptions[0]
	require.Equal(t, []any{client.LocalAddr().String(), "site/#", true}, []any{sub.Client, sub.Filter, sub.Inferred})
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkFollow10000Connections follows real connections for ten seconds, and
// reports the process's CPU time, the kernel's and the collector's included.
func BenchmarkFollow10000Connections(b *testing.B) {
	const connections = 10_000
	var place Place
	for range 4 { // they wait in the listeners' queues, which halves the open files
		server, l := listen(b, "127.0.0.1:0")
		place.Listeners = append(place.Listeners, l)
		for range connections / 4 {
			client, err := net.DialTimeout("tcp", server.Addr().String(), time.Second)
			require.NoError(b, err, "it takes 10,000 open files, and a net.core.somaxconn of 2,500")
			b.Cleanup(func() { _ = client.Close() })
		}
	}
	s := load(b, place)
	readings := 0
	s.SetAttributor(attributorFunc(func(r Reading) {
		require.Len(b, r.Connections, connections)
		readings++
	}))
	before := cpuTime(b)
	for b.Loop() {
		ctx, stop := context.WithTimeout(b.Context(), 10*time.Second)
		s.Follow(ctx)
		stop()
	}
	b.ReportMetric(100*(cpuTime(b)-before).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(float64(readings)/b.Elapsed().Seconds(), "readings/s")
}
