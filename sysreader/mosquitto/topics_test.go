package mosquitto_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader/mosquitto"
)

// The recordings in testdata/VERSION are from real brokers on loopback.
func eachVersion(t *testing.T, test func(t *testing.T, dir string)) {
	for _, version := range []string{"2.0.11", "2.0.20", "2.1.2"} {
		t.Run(version, func(t *testing.T) { test(t, "testdata/"+version+"/") })
	}
}

func TestLogTopics(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		sys := rt.NewSys()
		store := sys.Store
		ever := map[string]bool{}
		for _, line := range rt.Lines(t, dir+"lifecycle.topic.tsv") {
			topic, payload, _ := strings.Cut(line, "\t")
			sys.Publish(topic, payload)
			for _, sub := range rt.Held(rt.SnapshotNow(store)) {
				ever[sub] = true
			}
		}
		for _, sub := range []string{
			"v31-client|site/a/+/temp|1", "v311-client|site/#|0", "v311-client|site/#|1", "v5-client|$share/hist/site/#|1",
			"eng laptop 2 x|site/line 1 0 b/#|1", "twin|twin/#|0", "mounted|plant2/site/#|0", "short-session|tmp/#|1",
		} {
			require.True(t, ever[sub], sub)
		}
		s := rt.SnapshotNow(store)
		require.ElementsMatch(t, []string{"auditor|$SYS/broker/log/#|0", "historian|site/+/telemetry/#|1"}, rt.Held(s))
		require.Equal(t, []string{"auditor online", "gateway online", "historian offline"}, rt.States(s))
		require.True(t, s.Client("historian").Dropping)
		require.Equal(t, 1, s.Client("historian").Takeovers)
		require.Contains(t, rt.GapCodes(s), model.LineDamaged, "its one filter of over 999 bytes")
	})
}

func TestSysTree(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		sys := rt.NewSys()
		store := sys.Store
		for _, line := range rt.Lines(t, dir+"sys-tree.tsv") {
			topic, payload, _ := strings.Cut(line, "\t")
			sys.Publish(topic, payload)
		}
		b := rt.SnapshotNow(store).Broker
		require.Equal(t, "testdata/"+b.Version+"/", dir)
		require.Len(t, b.Counters, len(mosquitto.StatByTopic)+1) // and the uptime
		require.Contains(t, b.Advice.Subscriptions, "--log")
	})
}
