package sockets

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPeriodsLeaveOutPingsAndShowWhenAClientWentQuiet(t *testing.T) {
	secure := peer(1)
	secure.Listener.TLS = true
	k := newKernel(t, secure, peer(2), peer(3))
	k.pass(2, [2]uint64{24, 24}, [2]uint64{100, 4}, [2]uint64{100, 4})
	k.pass(5, [2]uint64{24, 24}, [2]uint64{2, 2}, [2]uint64{100, 4})
	clients := k.clients()
	pinged, stopped, busy := clients[0].Socket, clients[1].Socket, clients[2].Socket
	require.Zero(t, pinged.Recent.Sent)
	require.Equal(t, 7*time.Second, pinged.Quiet.To.Sub(pinged.Quiet.From))
	require.Equal(t, uint64(200), stopped.Recent.Sent)
	require.Zero(t, stopped.Quiet.Sent)
	require.Equal(t, 5*time.Second, stopped.Quiet.To.Sub(stopped.Quiet.From))
	require.Equal(t, busy.Quiet.From, busy.Quiet.To)
}

func TestABacklogThatMovesIsNoStall(t *testing.T) {
	k := newKernel(t, peer(1), peer(2))
	for range 6 {
		k.connections[0].Queued += 100
		k.connections[1].Queued += 99
		k.pass(1, [2]uint64{100, 0}, [2]uint64{100, 0})
	}
	require.True(t, k.clients()[0].Socket.Stalled())
	require.False(t, k.clients()[1].Socket.Stalled())
}
