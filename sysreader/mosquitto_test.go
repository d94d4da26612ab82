package sysreader

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	"mqttaudit/internal/wire"
)

// The recordings in testdata/VERSION are from real brokers on loopback.
func eachVersion(t *testing.T, test func(t *testing.T, dir string)) {
	for _, version := range []string{"2.0.11", "2.0.20", "2.1.2"} {
		t.Run(version, func(t *testing.T) { test(t, "testdata/"+version+"/") })
	}
}

func lines(t *testing.T, path string) []string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
}

func (s *Sys) publish(topic, payload string) {
	s.Message(&wire.Publish{Topic: []byte(topic), Payload: []byte(payload), PayloadLen: uint32(len(payload))})
}

func held(s *model.Snapshot) (out []string) {
	for _, sub := range s.Subscriptions {
		out = append(out, fmt.Sprintf("%s|%s|%s", sub.Client, sub.Filter, sub.QoSLabel()))
	}
	return out
}

func states(s *model.Snapshot) (out []string) {
	for _, c := range s.Clients {
		out = append(out, c.Name()+" "+c.State())
	}
	return out
}

func snapshotNow(store *evidence.Store) *model.Snapshot {
	return snapshot.Take(store, snapshot.Options{Start: time.Now(), Now: time.Now()})
}

func TestLogTopics(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		store := evidence.NewStore()
		sys := NewSys(store)
		ever := map[string]bool{}
		for _, line := range lines(t, dir+"lifecycle.topic.tsv") {
			topic, payload, _ := strings.Cut(line, "\t")
			sys.publish(topic, payload)
			for _, sub := range held(snapshotNow(store)) {
				ever[sub] = true
			}
		}
		for _, sub := range []string{
			"v31-client|site/a/+/temp|1", "v311-client|site/#|0", "v311-client|site/#|1", "v5-client|$share/hist/site/#|1",
			"eng laptop 2 x|site/line 1 0 b/#|1", "twin|twin/#|0", "mounted|plant2/site/#|0", "short-session|tmp/#|1",
		} {
			require.True(t, ever[sub], sub)
		}
		s := snapshotNow(store)
		require.ElementsMatch(t, []string{"auditor|$SYS/broker/log/#|0", "historian|site/+/telemetry/#|1"}, held(s))
		require.Equal(t, []string{"auditor online", "gateway online", "historian offline"}, states(s))
		require.True(t, s.Client("historian").Dropping)
		require.Equal(t, 1, s.Client("historian").Takeovers)
		require.Contains(t, gapCodes(s), model.LineDamaged, "its one filter of over 999 bytes")
	})
}

func TestSysTree(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		store := evidence.NewStore()
		sys := NewSys(store)
		for _, line := range lines(t, dir+"sys-tree.tsv") {
			topic, payload, _ := strings.Cut(line, "\t")
			sys.publish(topic, payload)
		}
		b := snapshotNow(store).Broker
		require.Equal(t, "testdata/"+b.Version+"/", dir)
		require.Len(t, b.Counters, len(mosquittoStats)+1) // and the uptime
		require.Contains(t, b.Advice.Subscriptions, "`log_dest topic`")
	})
}

func TestUnknownBrokerKeepsRawValuesOnly(t *testing.T) {
	store := evidence.NewStore()
	sys := NewSys(store)
	sys.publish("$SYS/broker/version", "2.7.9")
	sys.publish("$SYS/broker/clients/total", "0")
	b := snapshotNow(store).Broker
	require.Empty(t, b.Product)
	require.Empty(t, b.Counters)
	require.Equal(t, map[string]string{"$SYS/broker/version": "2.7.9", "$SYS/broker/clients/total": "0"}, b.Sys)
}
