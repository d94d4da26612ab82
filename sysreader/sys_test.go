package sysreader_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	rt "mqttaudit/internal/testkit/readertest"
)

func TestUnknownBrokerKeepsRawValuesOnly(t *testing.T) {
	sys := rt.NewSys()
	store := sys.Store
	sys.Publish("$SYS/broker/version", "2.7.9")
	sys.Publish("$SYS/broker/clients/total", "0")
	b := rt.SnapshotNow(store).Broker
	require.Empty(t, b.Product)
	require.Empty(t, b.Counters)
	require.Equal(t, map[string]string{"$SYS/broker/version": "2.7.9", "$SYS/broker/clients/total": "0"}, b.Sys)
}

func FuzzEvents(f *testing.F) {
	f.Add("$SYS/brokers/e@h/clients/a/subscribed", `{"clientid":"a","topic":"#","subopts":{"qos":1,"rh":0}}`)
	f.Add("$SYS/b/new/subscribes", `{"clientId":"a","subs":[{"topic":"#","qos":128},{"topic":"a","qos":1}]}`)
	f.Add("$SYS/b/new/unsubscribes", `{"clientId":"a","subs":["#"]}`)
	f.Add("$SYS/brokers/connected", `{"client_id":"a","clean_start":[]}`)
	f.Add("$aws/events/x", `{"clientId":"a","eventType":"subscribed","timestamp":1,"topics":["#"]}`)
	f.Add("$SYS/broker/connection/a/state", "1")
	f.Add("$SYS/broker/log/N", "Client a [::1:5] disconnected: not authorised.")
	f.Add("$SYS/broker/log/N", "Client connection from a failed: error:1:SSL routines::x.")
	f.Fuzz(func(t *testing.T, topic, payload string) {
		sys := rt.Listening()
		sys.Publish(topic, payload)
		sys.Retain(topic, payload)
		s := rt.SnapshotNow(sys.Store)
		_, err := json.Marshal(s)
		require.NoError(t, err)
		require.False(t, s.Coverage.Subscriptions.Complete)
	})
}
