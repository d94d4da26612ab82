package sysreader_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	bt "mqttaudit/internal/testkit/brokertest"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
)

const connectLaptop = "New client connected from 10.0.0.7:5000 as laptop (p2, c1, k60)."

func TestWrappedAndResavedLogs(t *testing.T) {
	const path = "mosquitto/testdata/2.0.11/dynsec-all.log"
	want := rt.Replay(t, path)
	for name, wrap := range map[string]func(string) string{
		"journal": func(l string) string {
			return "Okt 05 17:43:49 host mosquitto[15050]: " + strings.ReplaceAll(l, "\t", "        ")
		},
		"rsyslog": func(l string) string {
			return "2027-01-02T07:19:40.123456+00:00 host mosquitto[1]: " + strings.ReplaceAll(l, "\t", "#011")
		},
		"Compose":   func(l string) string { return "mosquitto-1  | " + l },
		"Compose t": func(l string) string { return "mosquitto-1  | 2027-01-02T07:19:40.123456789Z " + l },
		"padded":    func(l string) string { return l + "   " },
		"CRLF":      func(l string) string { return l + "\r\n" },
	} {
		var wrapped []string
		for _, line := range rt.Lines(t, path) {
			wrapped = append(wrapped, wrap(line))
		}
		got := rt.ReplayText(t, wrapped...)
		require.ElementsMatch(t, rt.Held(want), rt.Held(got), name)
		require.Equal(t, rt.RefusalsWithCodes(want), rt.RefusalsWithCodes(got), name)
		require.Equal(t, want.End, got.End, name)
	}
}

func TestRotatedFilesInAnyOrder(t *testing.T) {
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write([]byte("1000000000: " + connectLaptop + "\n1000000000: laptop 0 site/#\n1000000000: laptop 0 old/#\n"))
	require.NoError(t, z.Close())
	newer := bt.WriteFile(t, "m.log", "1000009000: laptop old/#\n")
	require.Equal(t, []string{"laptop|site/#|0"}, rt.Held(rt.Replay(t, newer, bt.WriteFile(t, "m.log.1.gz", zipped.String()))))
	require.Contains(t, rt.Replay(t, bt.WriteFile(t, "cut.gz", zipped.String()[:zipped.Len()-4])).Coverage.Gaps[0].Detail, "cut short")
}

func TestFollowsThroughRotation(t *testing.T) {
	path := bt.WriteFile(t, "m.log", "1000000000: "+connectLaptop+"\n1000000000: laptop 0 hal")
	store := evidence.NewStore()
	log, err := sysreader.OpenLog(store, sysreader.LogOptions{Paths: []string{path}, Live: true})
	require.NoError(t, err)
	require.NoError(t, log.Load(t.Context()))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go log.Follow(ctx)
	write := func(path string, mode int, text string, want int) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
		require.NoError(t, err)
		_, _ = f.WriteString(text)
		require.NoError(t, f.Close())
		bt.Until(t, text, func() bool { return len(rt.SnapshotNow(store).Subscriptions) == want })
	}
	write(path, os.O_APPEND, "f/#\n", 1)
	require.NoError(t, os.Rename(path, path+".1"))
	write(path+".1", os.O_APPEND, "1000000001: laptop 0 late/#\n", 2)
	write(path, os.O_EXCL, "1000000002: laptop 0 renamed/#\n", 3)
	write(path, os.O_TRUNC, "1000000003: laptop 0 cut/#\n", 4)
	require.Contains(t, rt.Held(rt.SnapshotNow(store)), "laptop|half/#|0")
}

func TestFileThatIsNoLog(t *testing.T) {
	log, err := sysreader.OpenLog(evidence.NewStore(), sysreader.LogOptions{Paths: []string{"mosquitto/testdata/2.0.11/mosquitto.db"}})
	require.NoError(t, err)
	defer log.Close()
	require.ErrorIs(t, log.Load(t.Context()), sysreader.ErrNoLog)
}

func FuzzLog(f *testing.F) {
	for _, name := range []string{"2.0.11/dynsec-all.log", "2.1.2/bridge-hub.log", "2.1.2/timestamp-spaces.log"} {
		data, err := os.ReadFile("mosquitto/testdata/" + name)
		require.NoError(f, err)
		f.Add(data[:min(len(data), 1500)])
	}
	f.Add([]byte("Oct 05 17:43:49 host mosquitto[1]: Client a [b:1] disconnected."))
	f.Add([]byte("1000000000: New connection from ::1:5 on port 1.\nOpenSSL Error[0]: SSL routines::bad\nClient <unknown> disconnected: Protocol error.\n" +
		"Client connection from a failed: SSL routines:x.\nInvalid subscription string from a, disconnecting.\nClient a disconnected due to malformed packet.\n" +
		"Client <unknown> disconnected, not authorised.\nDenied PUBLISH from a (d0, q0, r0, m0, 't', ... (1 bytes))\n"))
	empty := bt.WriteFile(f, "m.log", "")
	f.Fuzz(func(t *testing.T, data []byte) {
		store := evidence.NewStore()
		log, err := sysreader.OpenLog(store, sysreader.LogOptions{Paths: []string{empty}})
		require.NoError(t, err)
		defer log.Close()
		_, err = log.Input().Write(data)
		require.NoError(t, err)
		s := rt.SnapshotNow(store)
		for _, sub := range s.Subscriptions {
			require.NotNil(t, s.Client(sub.Client))
		}
		for _, e := range s.Ejections {
			require.NotEmpty(t, e.Client)
			require.NotEmpty(t, e.Kind)
			require.Positive(t, e.Count)
		}
		for _, d := range s.Departures {
			c := s.Client(d.Client)
			require.True(t, c == nil || c.Offline(), d.Client)
		}
	})
}

// BenchmarkLogReplay replays 1 GB: either deliveries, or clients that come and
// go under IDs that never return.
func BenchmarkLogReplay(b *testing.B) {
	for name, scene := range map[string]string{
		"deliveries": "%[1]d: Sending PUBLISH to hmi-%[3]d (d0, q0, r0, m0, 'site/a/line/pack01/telemetry/t%[2]d', ... (280 bytes))\n",
		"churn": "%[1]d: New connection from 10.0.0.1:%[3]d on port 1883.\n%[1]d: New client connected from 10.0.0.1:%[3]d as auto-%[2]d (p2, c1, k60).\n" +
			"%[1]d: auto-%[2]d 1 reply/%[2]d/#\n%[1]d: Client auto-%[2]d disconnected.\n",
	} {
		b.Run(name, func(b *testing.B) {
			f, err := os.Create(filepath.Join(b.TempDir(), "m.log"))
			require.NoError(b, err)
			var count, size int
			for buf := []byte{}; size < 1e9; buf = buf[:0] {
				for range 10_000 {
					buf = fmt.Appendf(buf, scene, 1e9+count/10, count, count%1000)
					count++
				}
				_, err = f.Write(buf)
				require.NoError(b, err)
				size += len(buf)
			}
			require.NoError(b, f.Close())
			for b.Loop() {
				rt.Replay(b, f.Name())
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.N*count*strings.Count(scene, "\n"))/b.Elapsed().Seconds(), "lines/s")
			b.ReportMetric(float64(memory.Sys>>20), "MiB")
		})
	}
}
