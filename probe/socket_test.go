package probe

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func tcpPair(t *testing.T) (client, server net.Conn) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	client, err = net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	server, err = l.Accept()
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}

func TestANappingSocketReadsOneByteAFloodAndTheEnd(t *testing.T) {
	for name, wrap := range map[string]func(net.Conn) net.Conn{
		"TCP":            func(c net.Conn) net.Conn { return c },
		"any connection": func(c net.Conn) net.Conn { return struct{ net.Conn }{c} },
	} {
		t.Run(name, func(t *testing.T) {
			client, server := tcpPair(t)
			s := newSocket(wrap(client))
			s.mayNap = true
			time.AfterFunc(2*maxNap, func() { _, _ = server.Write([]byte{1}) }) // after the nap
			_, err := io.ReadFull(s, make([]byte, 1))
			require.NoError(t, err)

			flood := bytes.Repeat([]byte("0123456789"), 1<<20)
			go func() {
				_, _ = server.Write(flood)
				_ = server.Close()
			}()
			got, err := io.ReadAll(s)
			require.NoError(t, err)
			require.True(t, bytes.Equal(flood, got))
		})
	}
}

func TestAGuardedNapEndsBeforeTheBrokerMustWait(t *testing.T) {
	client, server := tcpPair(t)
	r, ok := newGuardedReader(client)
	if !ok {
		t.Skip("only Linux guards a nap")
	}
	go func() { _, _ = io.Copy(server, bytes.NewReader(make([]byte, 8<<20))) }()
	r.nap(time.Hour)
	n, err := r.Read(make([]byte, readSize))
	require.NoError(t, err)
	require.Positive(t, n)

	require.NoError(t, client.Close())
	r.nap(time.Hour)
	_, err = r.Read(make([]byte, 1))
	require.ErrorIs(t, err, net.ErrClosed)
}
