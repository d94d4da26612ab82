package sockets

import (
	"io/fs"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// kernel is a counter with made-up connections, and a clock.
type kernel struct {
	*Source
	t           *testing.T
	now         time.Time
	connections []Connection
}

type fakeCounter struct{ *kernel }

func (f fakeCounter) read(_ []Listener, use func(Connection)) error {
	for _, c := range f.connections {
		use(c)
	}
	return nil
}
func (fakeCounter) scope() string { return "boot" }
func (fakeCounter) Close() error  { return nil }

func peer(port uint16) Connection {
	address := netip.AddrPortFrom(netip.MustParseAddr("10.0.0.1"), port)
	return Connection{Cookie: uint64(port), Peer: address, Written: 2000, Received: 500}
}

func newKernel(t *testing.T, connections ...Connection) *kernel {
	k := &kernel{t: t, connections: connections}
	k.Source = New(Options{Place: Place{Listeners: []Listener{{Port: 8883}}}, Store: evidence.NewStore()})
	k.openCounter = func(int) (counter, error) { return fakeCounter{k}, nil }
	require.NoError(t, k.Load(t.Context()))
	k.now = k.earlier[1]
	return k
}

// pass takes a reading each second, in which each connection is sent and sends so many bytes.
func (k *kernel) pass(seconds int, rates ...[2]uint64) {
	for range seconds {
		for i, r := range rates {
			k.connections[i].Written += r[0]
			k.connections[i].Received += r[1]
		}
		k.now = k.now.Add(time.Second)
		require.NoError(k.t, k.read(k.now))
	}
}

func (k *kernel) clients() []model.Client { return k.Store.Account(k.now, k.now).Clients }

func TestSharesOfTheSite(t *testing.T) {
	const none = -1.0
	for name, c := range map[string]struct {
		rates [][2]uint64
		want  []float64
	}{
		"acknowledgements are not published":  {[][2]uint64{{1000, 300}, {500, 150}, {300, 1000}}, []float64{1, 0.5, none}},
		"pings are no traffic":                {[][2]uint64{{24, 2}, {0, 24}}, []float64{none, none}},
		"most comes from a publisher unseen":  {[][2]uint64{{9000, 0}, {1000, 0}, {0, 1000}}, []float64{none, none, none}},
		"all comes from a publisher unseen":   {[][2]uint64{{9000, 0}}, []float64{none}},
		"a lone publisher's acknowledgements": {[][2]uint64{{900, 1000}}, []float64{none}},
	} {
		t.Run(name, func(t *testing.T) {
			var connections []Connection
			for i := range c.rates {
				connections = append(connections, peer(uint16(i+1)))
			}
			k := newKernel(t, connections...)
			k.pass(10, c.rates...)
			var got []float64
			for _, client := range k.clients() {
				got = append(got, none)
				if share := client.Socket.ShareOfSite; share != nil {
					got[len(got)-1] = *share
				}
			}
			require.Equal(t, c.want, got)
		})
	}
}

func TestARateIsOfTheLastMinute(t *testing.T) {
	k := newKernel(t, peer(1))
	require.Nil(t, k.clients()[0].Socket.SentRate)
	k.pass(100, [2]uint64{5000, 0})
	k.pass(60, [2]uint64{10, 0})
	require.Equal(t, 10.0, *k.clients()[0].Socket.SentRate)
}

func TestAHandshakeIsNoLogin(t *testing.T) {
	plain, web := peer(3), peer(4)
	plain.Written, web.Listener.WebSocket = 4, true
	k := newKernel(t, peer(1), peer(2), plain, web)
	clients := func() (list []bool) {
		for port := range uint64(4) {
			list = append(list, k.open[port+1].isClient(k.now))
		}
		return list
	}
	k.pass(10, [2]uint64{}, [2]uint64{24, 24}, [2]uint64{}, [2]uint64{500, 100})
	require.Equal(t, []bool{false, true, true, false}, clients())
	k.pass(120)
	require.Equal(t, []bool{true, true, true, false}, clients())
}

func TestOneReadingMaySkipAConnection(t *testing.T) {
	k := newKernel(t, peer(1))
	k.pass(10)
	k.connections = nil
	k.pass(1)
	k.connections = []Connection{peer(1)}
	k.pass(1)
	require.Zero(t, k.clients()[0].Since, "it is still the old one")
	k.connections = nil
	k.pass(2)
	require.Empty(t, k.clients())
}

func TestOnePortToTwoListenersIsNamedByNeither(t *testing.T) {
	a, b := peer(1), peer(1)
	a.Listener.Port, b.Listener.Port, b.Cookie = 1883, 8883, 2
	clients := newKernel(t, a, b).clients()
	require.Equal(t, []string{"10.0.0.1:1 to port 1883", "10.0.0.1:1 to port 8883"}, []string{clients[0].Address, clients[1].Address})
}

func TestAFailureIsAGapThatAffectsNoList(t *testing.T) {
	s := New(Options{Place: Place{Listeners: []Listener{{Port: 1883}}}, Store: evidence.NewStore()})
	s.openCounter = func(int) (counter, error) { return nil, fs.ErrPermission }
	require.ErrorContains(t, s.Load(t.Context()), "only root can read")
	s.Follow(t.Context())
	gap := s.Store.Account(time.Now(), time.Now()).Facts.Gaps[0]
	require.Equal(t, model.NeedsRoot, gap.Code)
	require.Zero(t, gap.Affects)
}

func FuzzParseReply(f *testing.F) {
	whole := make([]byte, replySize+4+bytesReceivedAt+8)
	native.PutUint16(whole[replySize:], uint16(len(whole)-replySize))
	native.PutUint16(whole[replySize+2:], attributeTCPInfo)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Fuzz(func(t *testing.T, reply []byte) {
		if c, _, err := parseReply(reply); err == nil {
			require.True(t, c.Peer.IsValid())
			require.GreaterOrEqual(t, len(reply), len(whole))
		}
	})
}
