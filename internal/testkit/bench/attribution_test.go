//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/internal/testkit/scene"
)

// BenchmarkAttribution audits 1,000 TLS connections to Mosquitto for a minute, with 2,400 topics at 2,400 messages a second.
func BenchmarkAttribution(b *testing.B) {
	dir := b.TempDir()
	require.NoError(b, exec.Command("go", "build", "-o", dir, "mqttaudit/cmd/mqttaudit").Run())
	o := scene.Options{Publishers: 40, Subscribers: 960, Lines: 5, Signals: 12, Period: time.Second, Length: 70 * time.Second, Narrow: true}
	for b.Loop() {
		st := scene.New(o).Play(b)
		saved := filepath.Join(dir, "result.json")
		u, err := measure(exec.Command(filepath.Join(dir, "mqttaudit"), "audit", "mqtts://"+bt.Loopback(st.Port), "--for", "55s", "-o", saved))
		require.NoError(b, err)
		data, err := os.ReadFile(saved)
		require.NoError(b, err)
		var result model.Result
		require.NoError(b, json.Unmarshal(data, &result))
		var all scene.Tallies
		all.AddSnapshot(st, &result.Snapshot)
		b.Log(&all, all.Wrong())
		b.ReportMetric(u.wall.Seconds(), "s")
		b.ReportMetric(100*u.cpu.Seconds()/u.wall.Seconds(), "%core")
		b.ReportMetric(u.mib, "MiB")
	}
}
