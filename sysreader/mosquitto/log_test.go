package mosquitto_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
)

const connectLaptop = "New client connected from 10.0.0.7:5000 as laptop (p2, c1, k60)."

func refusedPublishes(s *model.Snapshot) map[string]int {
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
		s := rt.Replay(t, dir+"lifecycle.log")
		require.ElementsMatch(t, []string{"early-dash|site/#|0", "auditor|$SYS/broker/log/#|0", "historian|site/+/telemetry/#|1"}, rt.Held(s))
		require.Equal(t, []string{"auditor online", "early-dash online", "gateway online", "historian offline"}, rt.States(s))
		require.Less(t, s.End.Sub(s.Start), 10*time.Second, "a log that ends in a shutdown ends then")
		require.Equal(t, []model.GapCode{model.LineDamaged}, rt.GapCodes(s), "its one filter of over 999 bytes")
		require.False(t, s.Coverage.Subscriptions.Complete)
	})
}

func TestTimestampStyles(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		for _, style := range []string{"none", "iso", "spaces"} {
			s := rt.Replay(t, dir+"timestamp-"+style+".log")
			require.ElementsMatch(t, []string{"auditor|$SYS/broker/log/#|0", "auditor|$SYS/broker/version|0"}, rt.Held(s), style)
			require.Equal(t, style != "none", s.Subscriptions[0].SinceExact, style)
			if style != "none" {
				require.Equal(t, "Jan 2", s.Subscriptions[0].Since.Format("Jan 2"))
			}
		}
	})
}

func TestDebugLogs(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		s := rt.Replay(t, dir+"aclfile-all.log")
		require.Empty(t, s.Refusals)
		require.Len(t, s.Subscriptions, 7)
		require.Equal(t, new(uint64(1)), s.Client("dash-v4").Received)
		require.Equal(t, map[string]int{"gw": 3, "gw-v4": 1, "root": 1}, refusedPublishes(s))

		s = rt.Replay(t, dir+"dynsec-all.log")
		require.Len(t, s.Refusals, 7)
		require.Subset(t, rt.RefusalsWithCodes(s), []string{
			"dash-v5|site/#|0x87 not authorized", "dash-v5|$share/g/site/a/x|0x87 not authorized", "dash-v3|$SYS/#|<nil>",
		})
		require.True(t, s.Refusals[0].Stayed)
		require.Subset(t, rt.Held(s), []string{"dash-v5|site/a/#|1", "dash-v4|site/a/#|1", "dash-v3|site/a/#|1"})
		require.Nil(t, s.Client("muted"))
		require.Equal(t, map[string]int{"gw": 1, "login": 2}, refusedPublishes(s))
	})
}

func TestOtherLogs(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		s := rt.Replay(t, dir+"bridge-hub.log")
		require.Subset(t, rt.Held(s), []string{"edge-1|#|0", "edge-5|cmd/#|1"})
		require.True(t, s.Client("edge-1").Bridge)
		require.Empty(t, rt.Held(rt.Replay(t, dir+"bridge-edge.log")))
		if !strings.Contains(dir, "2.0.20") {
			require.NotContains(t, rt.Held(rt.Replay(t, dir+"websocket.log")), "browser|site/#|0")
		}

		s = rt.Replay(t, dir+"default-types-restart.log")
		require.Empty(t, s.Subscriptions)
		require.True(t, s.Client("persist-v311").Online())
		require.Nil(t, s.Client("clean-v311"))
		require.Equal(t, []model.GapCode{model.NoSubscribes}, rt.GapCodes(s))
		require.Contains(t, s.Coverage.Subscriptions.Remedy, "`log_type subscribe`")
	})
}

func TestAges(t *testing.T) {
	since := func(lines ...string) int64 {
		s := rt.ReplayText(t, append([]string{"1000000000: " + connectLaptop, "1000000000: laptop 0 site/#"}, lines...)...)
		require.Equal(t, []string{"laptop|site/#|0"}, rt.Held(s))
		return s.Subscriptions[0].Since.Unix() - 1e9
	}
	require.Zero(t, since("1000009000: laptop 0 site/#"))
	require.Zero(t, since("1000009000: Client laptop closed its connection.", "1000009010: "+connectLaptop, "1000009010: laptop 0 site/#"))
	require.EqualValues(t, 9900, since("1000009000: Client laptop disconnected.", "1000009900: "+connectLaptop, "1000009900: laptop 0 site/#"))
	require.EqualValues(t, 9001, since("1000009000: laptop site/#", "1000009001: laptop 0 site/#"))
	require.Zero(t, since("1000009000: Client laptop disconnected, not authorised.", "1000009000: Restored 0 clients"))
}

func TestDebugLinesWithoutSubscribeLinesAreNoRefusals(t *testing.T) {
	s := rt.ReplayText(t, connectLaptop, "Received SUBSCRIBE from laptop", "\tsite/# (QoS 1)", "Sending SUBACK to laptop")
	require.Empty(t, s.Refusals)
	require.Equal(t, []string{"laptop|site/#|1"}, rt.Held(s))
	require.True(t, s.Subscriptions[0].Presumed)
}

func TestDeliveryAfterABrokenConnectionRevivesNoClient(t *testing.T) {
	s := rt.ReplayText(t, "1700000000: New client connected from 10.0.0.1:1 as a (p2, c1, k60).",
		"1700000000: New client connected from 10.0.0.2:1 as b (p2, c1, k60).",
		"1700000009: Client a disconnected: Broken pipe.",
		"1700000009: Sending PUBLISH to a (d0, q0, r0, m0, '$SYS/broker/log/N', ... (56 bytes))")
	require.Equal(t, []string{"b online"}, rt.States(s))
}

func TestIDsThatLookLikeOtherLines(t *testing.T) {
	for _, id := range []string{" lead", "#011x", "Sending PUBLISH to", "x (p5, c1, k60).", "Client"} {
		s := rt.ReplayText(t, "New client connected from 10.0.0.1:1 as other (p2, c1, k60).", "other 0 a",
			"New client connected from 10.0.0.7:1 as "+id+" (p2, c1, k60).", "Received SUBSCRIBE from "+id, "\tsite/# (QoS 1)", id+" 1 site/#", "Sending SUBACK to "+id)
		require.Empty(t, s.Refusals, id)
		require.ElementsMatch(t, []string{"other|a|0", id + "|site/#|1"}, rt.Held(s))
	}
}
