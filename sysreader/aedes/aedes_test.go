package aedes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
)

func TestAedesRecording(t *testing.T) {
	sys := rt.Listening()
	for _, line := range rt.Lines(t, "testdata/sys-recording.txt")[1:] {
		fields := strings.SplitN(line, " ", 5)
		sys.Publish(fields[1], fields[4])
	}
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, []string{
		"historian|site/a/+/+/alarm/#|0", "historian|site/a/+/+/telemetry/#|1", "hmi/line.1 qos1|site//x|0", "hmi/line.1 qos1|site/a/v1.2/+|1",
		"mixed|site/a/x|1", "mqttaudit|$SYS/#|0", "old-dashboard|site/#|1",
	}, rt.SortedHeld(s))
	require.Equal(t, []string{"denied-hmi|secret/#", "mixed|secret/#"}, rt.Refusals(s))
	require.Nil(t, s.Client("strict"))
	require.False(t, s.Coverage.Subscriptions.Complete || s.Coverage.Refusals.Complete)
}

func TestAedesCleanSessionEndsAfterItsDisconnect(t *testing.T) {
	sys := rt.Listening()
	sys.Publish("$SYS/b/new/subscribes", `{"clientId":"seen","subs":[{"topic":"site/#","qos":0}]}`)
	for _, id := range []string{"seen", "from-before"} {
		sys.Publish("$SYS/b/disconnect/clients", id)
		sys.Publish("$SYS/b/new/unsubscribes", `{"clientId":"`+id+`","subs":["site/#"]}`)
	}
	require.Empty(t, rt.SnapshotNow(sys.Store).Clients)
}

func TestAedesDoesNotClaimToSeeTakeovers(t *testing.T) {
	sys := rt.Listening()
	for range 4 {
		sys.Publish("$SYS/b/disconnect/clients", "twin")
		sys.Publish("$SYS/b/new/clients", "twin")
	}
	s := rt.SnapshotNow(sys.Store)
	require.Zero(t, s.Client("twin").Takeovers)
	require.Contains(t, fmt.Sprint(s.Coverage.Gaps), "announces a takeover")
}
