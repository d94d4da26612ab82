package connstate_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
)

func TestConnectionState(t *testing.T) {
	sys := rt.Listening()
	sys.Retain("$SYS/broker/connection/stale/state", "1")
	sys.Retain("$SYS/broker/connection/gone/state", "0")
	sys.Publish("$SYS/broker/connection/a/b/state", "1")
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, []string{"a/b online"}, rt.States(s))
	require.Contains(t, fmt.Sprint(s.Coverage.Gaps), "connected: stale.")
	sys.Publish("$SYS/broker/connection/a/b/state", "0")
	sys.Publish("$SYS/broker/connection/stale/state", "")
	s = rt.SnapshotNow(sys.Store)
	require.Empty(t, s.Clients)
	require.Len(t, s.Coverage.Gaps, 1)
	require.Contains(t, s.Coverage.Gaps[0].Detail, "takeover")

	// On Mosquitto a claim does not explain the client that the broker counts.
	sys.Retain("$SYS/broker/version", "mosquitto version 2.0.20")
	sys.Publish("$SYS/broker/clients/total", "1")
	sys.Publish("$SYS/broker/connection/forged/state", "1")
	s = rt.SnapshotNow(sys.Store)
	require.NotContains(t, fmt.Sprint(s.Coverage.Gaps), "takeover")
	require.Empty(t, s.Clients)
	require.Equal(t, 1, *s.Coverage.UnseenClients)
}
