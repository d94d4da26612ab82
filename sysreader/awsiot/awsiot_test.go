package awsiot_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	rt "mqttaudit/internal/testkit/readertest"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/sysreader"
)

type event struct {
	client, kind       string
	version, timestamp int
}

func play(events ...event) rt.Sys {
	sys := rt.Listening()
	for _, e := range events {
		sys.Publish("$aws/events/x/"+e.kind+"/"+e.client, fmt.Sprintf(
			`{"clientId":%q,"eventType":%q,"versionNumber":%d,"timestamp":%d,"topics":["site/#"]}`, e.client, e.kind, e.version, e.timestamp))
	}
	return sys
}

func TestAWSEventsOutOfOrder(t *testing.T) {
	const hour = 3_600_000
	s := rt.SnapshotNow(play(
		event{"stays", "subscribed", 0, 3}, event{"stays", "connected", 2, 2}, event{"stays", "disconnected", 1, 1},
		event{"left", "disconnected", 0, 3}, event{"left", "subscribed", 0, 2}, event{"left", "connected", 0, 1},
		event{"narrowed", "unsubscribed", 0, 2}, event{"narrowed", "subscribed", 0, 1},
		event{"restarted", "disconnected", 9, 1}, event{"restarted", "connected", 0, hour},
	).Store)
	require.Equal(t, []string{"narrowed online", "restarted online", "stays online"}, rt.States(s))
	require.Len(t, s.Subscriptions, 1)
	require.Nil(t, s.Subscriptions[0].QoS)
}

func TestTheVersionOrdersConnectsWhateverTheirTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var events []event
		for i := range rapid.IntRange(1, 8).Draw(t, "events") {
			events = append(events, event{"pump", []string{"connected", "disconnected"}[i%2], i / 2, rapid.IntRange(1, 240_000).Draw(t, "time")})
		}
		var want []string
		if len(events)%2 == 1 {
			want = []string{"pump online"}
		}
		twice := rapid.Permutation(append(events, events...)).Draw(t, "order")
		require.ElementsMatch(t, want, rt.States(rt.SnapshotNow(play(twice...).Store)))
	})
}

func TestATakeoverIsCountedOnce(t *testing.T) {
	sys := play(event{"twin", "connected", 3, 1})
	for _, version := range []int{0, 1, 1, 2} {
		sys.Publish("$aws/events/presence/disconnected/twin", fmt.Sprintf(
			`{"clientId":"twin","eventType":"disconnected","disconnectReason":"DUPLICATE_CLIENTID","versionNumber":%d}`, version))
	}
	twin := rt.SnapshotNow(sys.Store).Client("twin")
	require.True(t, twin.Online())
	require.Equal(t, 3, twin.Takeovers)
}

func TestACloudIsKnownByItsHostName(t *testing.T) {
	for host, want := range map[string]string{
		"example-ats.iot.eu-west-1.amazonaws.com":     "AWS IoT Core",
		"example.ats.iot.cn-north-1.amazonaws.com.cn": "AWS IoT Core",
		"example.westeurope-1.ts.eventgrid.azure.net": "Azure Event Grid",
	} {
		require.Equal(t, want, sysreader.CloudAt(host).Name)
		require.Nil(t, sysreader.CloudAt(host+".example"))
	}
	require.Nil(t, sysreader.CloudAt("ec2.eu-west-1.amazonaws.com"))
}
