package awsiot_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
)

func TestAWSEventsOutOfOrder(t *testing.T) {
	sys := rt.Listening()
	send := func(client, kind string, timestamp int) {
		sys.Publish("$aws/events/x/"+kind+"/"+client, fmt.Sprintf(`{"clientId":%q,"eventType":%q,"timestamp":%d,"topics":["site/#"]}`, client, kind, timestamp))
	}
	send("stays", "subscribed", 3)
	send("stays", "connected", 2)
	send("stays", "disconnected", 1)
	send("left", "disconnected", 3)
	send("left", "subscribed", 2)
	send("left", "connected", 1)
	send("narrowed", "unsubscribed", 2)
	send("narrowed", "subscribed", 1)
	s := rt.SnapshotNow(sys.Store)
	require.Equal(t, []string{"narrowed online", "stays online"}, rt.States(s))
	require.Len(t, s.Subscriptions, 1)
	require.Nil(t, s.Subscriptions[0].QoS)

	require.Len(t, sysreader.SysFilters("example-ats.iot.eu-west-1.amazonaws.com"), 2)
	require.Equal(t, []string{"$SYS/#"}, sysreader.SysFilters("ec2.eu-west-1.amazonaws.com"))
}
