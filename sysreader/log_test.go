package sysreader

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
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	bt "mqttaudit/internal/testkit/brokertest"
)

func replayInto(t testing.TB, store *evidence.Store, paths ...string) {
	log, err := OpenLog(store, LogOptions{Paths: paths})
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, log.Load(t.Context()))
}

func onOwnClock(store *evidence.Store) *model.Snapshot {
	from, through := store.Period()
	return snapshot.Take(store, snapshot.Options{Start: from, Now: through})
}

func replay(t testing.TB, paths ...string) *model.Snapshot {
	store := evidence.NewStore()
	replayInto(t, store, paths...)
	return onOwnClock(store)
}

func replayText(t *testing.T, lines ...string) *model.Snapshot {
	return replay(t, bt.WriteFile(t, "m.log", strings.Join(lines, "\n")))
}

func refused(s *model.Snapshot) (out []string) {
	for _, r := range s.Refusals {
		out = append(out, fmt.Sprintf("%s|%s|%v", r.Client, r.Filter, r.Code))
	}
	return out
}

func gapCodes(s *model.Snapshot) (codes []model.GapCode) {
	for _, g := range s.Coverage.Gaps {
		codes = append(codes, g.Code)
	}
	return codes
}

func denied(s *model.Snapshot) map[string]int {
	counts := map[string]int{}
	for _, d := range s.Denials {
		if d.Topic == "" {
			d.Client = "login"
		}
		counts[d.Client] += d.Count
	}
	return counts
}

func TestLifecycleLog(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		s := replay(t, dir+"lifecycle.log")
		require.ElementsMatch(t, []string{"early-dash|site/#|0", "auditor|$SYS/broker/log/#|0", "historian|site/+/telemetry/#|1"}, held(s))
		require.Equal(t, []string{"auditor online", "early-dash online", "gateway online", "historian offline"}, states(s))
		require.Less(t, s.End.Sub(s.Start), 10*time.Second, "a log that ends in a shutdown ends then")
		require.Equal(t, []model.GapCode{model.LineDamaged}, gapCodes(s), "its one filter of over 999 bytes")
		require.False(t, s.Coverage.Subscriptions.Complete)
	})
}

func TestTimestampStyles(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		for _, style := range []string{"none", "iso", "spaces"} {
			s := replay(t, dir+"timestamp-"+style+".log")
			require.ElementsMatch(t, []string{"auditor|$SYS/broker/log/#|0", "auditor|$SYS/broker/version|0"}, held(s), style)
			require.Equal(t, style != "none", s.Subscriptions[0].SinceExact, style)
			if style != "none" {
				require.Equal(t, "Jan 2", s.Subscriptions[0].Since.Format("Jan 2"))
			}
		}
	})
}

func TestDebugLogs(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		s := replay(t, dir+"aclfile-all.log")
		require.Empty(t, s.Refusals)
		require.Len(t, s.Subscriptions, 7)
		require.Equal(t, new(uint64(1)), s.Client("dash-v4").Received)
		require.Equal(t, map[string]int{"gw": 3, "gw-v4": 1, "root": 1}, denied(s))

		s = replay(t, dir+"dynsec-all.log")
		require.Len(t, s.Refusals, 7)
		require.Subset(t, refused(s), []string{"dash-v5|site/#|0x87 not authorized", "dash-v5|$share/g/site/a/x|0x87 not authorized", "dash-v3|$SYS/#|<nil>"})
		require.True(t, s.Refusals[0].Stayed)
		require.Subset(t, held(s), []string{"dash-v5|site/a/#|1", "dash-v4|site/a/#|1", "dash-v3|site/a/#|1"})
		require.Nil(t, s.Client("muted"))
		require.Equal(t, map[string]int{"gw": 1, "login": 2}, denied(s))
	})
}

func TestOtherLogs(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		s := replay(t, dir+"bridge-hub.log")
		require.Subset(t, held(s), []string{"edge-1|#|0", "edge-5|cmd/#|1"})
		require.True(t, s.Client("edge-1").Bridge)
		require.Empty(t, held(replay(t, dir+"bridge-edge.log")))
		if !strings.Contains(dir, "2.0.20") {
			require.NotContains(t, held(replay(t, dir+"websocket.log")), "browser|site/#|0")
		}

		s = replay(t, dir+"default-types-restart.log")
		require.Empty(t, s.Subscriptions)
		require.True(t, s.Client("persist-v311").Online())
		require.Nil(t, s.Client("clean-v311"))
		require.Equal(t, []model.GapCode{model.NoSubscribes}, gapCodes(s))
		require.Contains(t, s.Coverage.Subscriptions.Remedy, "`log_type subscribe`")
	})
}

func TestWrappedAndResavedLogs(t *testing.T) {
	const path = "testdata/2.0.11/dynsec-all.log"
	want := replay(t, path)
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
		for _, line := range lines(t, path) {
			wrapped = append(wrapped, wrap(line))
		}
		got := replayText(t, wrapped...)
		require.ElementsMatch(t, held(want), held(got), name)
		require.Equal(t, refused(want), refused(got), name)
		require.Equal(t, want.End, got.End, name)
	}
}

const connectLaptop = "New client connected from 10.0.0.7:5000 as laptop (p2, c1, k60)."

func TestAges(t *testing.T) {
	since := func(lines ...string) int64 {
		s := replayText(t, append([]string{"1000000000: " + connectLaptop, "1000000000: laptop 0 site/#"}, lines...)...)
		require.Equal(t, []string{"laptop|site/#|0"}, held(s))
		return s.Subscriptions[0].Since.Unix() - 1e9
	}
	require.Zero(t, since("1000009000: laptop 0 site/#"))
	require.Zero(t, since("1000009000: Client laptop closed its connection.", "1000009010: "+connectLaptop, "1000009010: laptop 0 site/#"))
	require.EqualValues(t, 9900, since("1000009000: Client laptop disconnected.", "1000009900: "+connectLaptop, "1000009900: laptop 0 site/#"))
	require.EqualValues(t, 9001, since("1000009000: laptop site/#", "1000009001: laptop 0 site/#"))
	require.Zero(t, since("1000009000: Client laptop disconnected, not authorised.", "1000009000: Restored 0 clients"))
}

func TestDebugLinesWithoutSubscribeLinesAreNoRefusals(t *testing.T) {
	s := replayText(t, connectLaptop, "Received SUBSCRIBE from laptop", "\tsite/# (QoS 1)", "Sending SUBACK to laptop")
	require.Empty(t, s.Refusals)
	require.Equal(t, []string{"laptop|site/#|1"}, held(s))
	require.True(t, s.Subscriptions[0].Presumed)
}

func TestDeliveryAfterABrokenConnectionRevivesNoClient(t *testing.T) {
	s := replayText(t, "1700000000: New client connected from 10.0.0.1:1 as a (p2, c1, k60).",
		"1700000000: New client connected from 10.0.0.2:1 as b (p2, c1, k60).",
		"1700000009: Client a disconnected: Broken pipe.",
		"1700000009: Sending PUBLISH to a (d0, q0, r0, m0, '$SYS/broker/log/N', ... (56 bytes))")
	require.Equal(t, []string{"b online"}, states(s))
}

func TestIDsThatLookLikeOtherLines(t *testing.T) {
	for _, id := range []string{" lead", "#011x", "Sending PUBLISH to", "x (p5, c1, k60).", "Client"} {
		s := replayText(t, "New client connected from 10.0.0.1:1 as other (p2, c1, k60).", "other 0 a",
			"New client connected from 10.0.0.7:1 as "+id+" (p2, c1, k60).", "Received SUBSCRIBE from "+id, "\tsite/# (QoS 1)", id+" 1 site/#", "Sending SUBACK to "+id)
		require.Empty(t, s.Refusals, id)
		require.ElementsMatch(t, []string{"other|a|0", id + "|site/#|1"}, held(s))
	}
}

func TestRotatedFilesInAnyOrder(t *testing.T) {
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write([]byte("1000000000: " + connectLaptop + "\n1000000000: laptop 0 site/#\n1000000000: laptop 0 old/#\n"))
	require.NoError(t, z.Close())
	newer := bt.WriteFile(t, "m.log", "1000009000: laptop old/#\n")
	require.Equal(t, []string{"laptop|site/#|0"}, held(replay(t, newer, bt.WriteFile(t, "m.log.1.gz", zipped.String()))))
	require.Contains(t, replay(t, bt.WriteFile(t, "cut.gz", zipped.String()[:zipped.Len()-4])).Coverage.Gaps[0].Detail, "cut short")
}

func TestFollowsThroughRotation(t *testing.T) {
	path := bt.WriteFile(t, "m.log", "1000000000: "+connectLaptop+"\n1000000000: laptop 0 hal")
	store := evidence.NewStore()
	log, err := OpenLog(store, LogOptions{Paths: []string{path}, Live: true})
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
		bt.Until(t, text, func() bool { return len(snapshotNow(store).Subscriptions) == want })
	}
	write(path, os.O_APPEND, "f/#\n", 1)
	require.NoError(t, os.Rename(path, path+".1"))
	write(path+".1", os.O_APPEND, "1000000001: laptop 0 late/#\n", 2)
	write(path, os.O_EXCL, "1000000002: laptop 0 renamed/#\n", 3)
	write(path, os.O_TRUNC, "1000000003: laptop 0 cut/#\n", 4)
	require.Contains(t, held(snapshotNow(store)), "laptop|half/#|0")
}

func TestFileThatIsNoLog(t *testing.T) {
	log, err := OpenLog(evidence.NewStore(), LogOptions{Paths: []string{"testdata/2.0.11/mosquitto.db"}})
	require.NoError(t, err)
	defer log.Close()
	require.ErrorIs(t, log.Load(t.Context()), errNoLog)
}

func FuzzLog(f *testing.F) {
	for _, name := range []string{"2.0.11/dynsec-all.log", "2.1.2/bridge-hub.log", "2.1.2/timestamp-spaces.log"} {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(f, err)
		f.Add(data[:min(len(data), 1500)])
	}
	f.Add([]byte("Oct 05 17:43:49 host mosquitto[1]: Client a [b:1] disconnected."))
	empty := bt.WriteFile(f, "m.log", "")
	f.Fuzz(func(t *testing.T, data []byte) {
		store := evidence.NewStore()
		log, err := OpenLog(store, LogOptions{Paths: []string{empty}})
		require.NoError(t, err)
		defer log.Close()
		_, err = log.lines.Write(data)
		require.NoError(t, err)
		s := snapshotNow(store)
		for _, sub := range s.Subscriptions {
			require.NotNil(t, s.Client(sub.Client))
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
				replay(b, f.Name())
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.N*count*strings.Count(scene, "\n"))/b.Elapsed().Seconds(), "lines/s")
			b.ReportMetric(float64(memory.Sys>>20), "MiB")
		})
	}
}
