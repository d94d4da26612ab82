package brokertest

import (
	"crypto/tls"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/wire"
)

// Refused tries a login, over MQTT 3.1.1, that the broker must turn down.
func Refused(t testing.TB, address string, l Login) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	if l.TLS != nil {
		conn = tls.Client(conn, l.TLS)
	}
	_, err = conn.Write(wire.Append(nil, 0x10, str("MQTT"), []byte{4, 0xC2, 0, 0}, str(l.ID), str(l.User), str(l.Password)))
	require.NoError(t, err)
	connack := make([]byte, 4)
	_, err = io.ReadFull(conn, connack)
	require.NoError(t, err)
	require.NotZero(t, connack[3])
}

// SubscribeAndBeThrownOff sends an invalid filter, and waits until the broker hangs up.
func (c *Client) SubscribeAndBeThrownOff(filter string) {
	c.send(0x82, c.id(), c.properties(nil), str(filter), []byte{0})
	<-c.done
}

// RetainAtQoS1 publishes a retained message that a subscriber at QoS 1 must acknowledge.
func (c *Client) RetainAtQoS1(topic, payload string) {
	c.send(0x33, str(topic), c.id(), c.properties(nil), []byte(payload))
}
