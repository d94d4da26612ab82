package mosquitto_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
)

const constructed = "testdata/constructed/"

func TestPrefixesAndStamps(t *testing.T) {
	paths, err := filepath.Glob(constructed + "[ps]*.log")
	require.NoError(t, err)
	require.Len(t, paths, 8)
	for _, path := range paths {
		s := rt.Replay(t, path)
		want := time.Unix(1798000001, 0)
		if strings.HasSuffix(path, "stamp-a.log") {
			want = time.Date(2026, time.December, 23, 4, 26, 41, 0, time.Local)
		}
		require.Equal(t, []string{"laptop|site/#|0"}, rt.Held(s), path)
		require.WithinDuration(t, want, s.Subscriptions[0].Since, 0, path)
	}
}

func TestRuntimeThatTrimsItsStamps(t *testing.T) {
	s := rt.Replay(t, constructed+"cri-a.log")
	require.Equal(t, []string{"laptop|site/#|0"}, rt.Held(s))
	require.Equal(t, []string{"laptop online"}, rt.States(s))
}

func TestWordingBefore16(t *testing.T) {
	s := rt.Replay(t, constructed+"old-a.log")
	require.Equal(t, []string{"plug-1 online", "stranger online"}, rt.States(s))
	require.Equal(t, []string{"10.0.0.21", "devices", "10.0.0.99"}, []string{s.Clients[0].Address, s.Clients[0].User, s.Clients[1].Address})

	s = rt.ReplayText(t, "mosquitto version 1.4.15 (build date Tue, 18 Jun 2019 11:42:22 -0300) starting",
		"New client connected from 10.0.0.1 as kept (c0, k60).", "kept 1 a/#", "Socket error on client kept, disconnecting.",
		"New client connected from 10.0.0.2 as gone (c0, k60).", "gone 1 b/#", "Client gone has exceeded timeout, disconnecting.",
		"Expiring persistent client gone due to timeout.", "New bridge connected from 10.0.0.3 as edge (c0, k60, u'e').")
	require.Equal(t, "1.4.15", s.Broker.Version)
	require.Equal(t, []string{"edge online", "kept offline"}, rt.States(s))
	require.Equal(t, []string{"kept|a/#|1"}, rt.Held(s))
	require.NotContains(t, rt.GapCodes(s), model.LineUnread)
}

func TestEachTakeoverCountsOnce(t *testing.T) {
	c := rt.Replay(t, constructed+"takeover-a.log").Client("inverter-pub")
	require.True(t, c.Contested())
	require.Equal(t, 6, c.Takeovers)

	const takeover = "Client laptop already connected, closing old connection."
	require.Equal(t, 3, rt.ReplayText(t, slices.Repeat([]string{takeover, connectLaptop}, 3)...).Client("laptop").Takeovers)
}

func TestDoubledLines(t *testing.T) {
	s := rt.Replay(t, constructed+"doubled-a.log")
	require.Empty(t, s.Refusals)
	require.Equal(t, new(uint64(1)), s.Client("hmi").Received)
	require.Zero(t, s.Client("hmi").Takeovers)

	eachVersion(t, func(t *testing.T, dir string) {
		for _, name := range []string{"dynsec-all.log", "aclfile-all.log"} {
			var lines []string
			for _, line := range rt.Lines(t, dir+name) {
				lines = append(lines, line, line)
			}
			want, got := rt.Replay(t, dir+name), rt.ReplayText(t, lines...)
			require.Equal(t, rt.Held(want), rt.Held(got))
			require.Equal(t, rt.RefusalsWithCodes(want), rt.RefusalsWithCodes(got))
			require.Equal(t, refusedPublishes(want), refusedPublishes(got))
			require.Equal(t, rt.GapCodes(want), rt.GapCodes(got))
		}
	})
}

func TestCopiesThatComeLate(t *testing.T) {
	const delivery = "1700000001: Sending PUBLISH to laptop (d0, q0, r0, m0, 'a', ... (4 bytes))"
	block := []string{"1700000000: " + connectLaptop, "1700000000: laptop 0 a", delivery, delivery, delivery}
	require.Equal(t, new(uint64(3)), rt.ReplayText(t, block...).Client("laptop").Received)
	c := rt.ReplayText(t, slices.Repeat(block, 2)...).Client("laptop")
	require.Equal(t, new(uint64(3)), c.Received)
	require.Zero(t, c.Takeovers)

	block = append([]string{"1699999999: mosquitto version 2.0.11 starting"}, block...)
	s := rt.ReplayText(t, slices.Repeat(block, 2)...)
	require.Equal(t, new(uint64(3)), s.Client("laptop").Received)
	require.NotContains(t, rt.GapCodes(s), model.BrokerCrashed)

	s = rt.ReplayText(t, append(block, "171700000002: Client laptop disconnected.")...)
	require.Contains(t, rt.GapCodes(s), model.LineDamaged, "a block ends anywhere")
}

func TestOwnBridgesFilters(t *testing.T) {
	s := rt.Replay(t, constructed+"bridge-a.log")
	require.Len(t, s.Subscriptions, 1)
	require.Equal(t, []string{"local.gw.cloud", "#"}, []string{s.Subscriptions[0].Client, s.Subscriptions[0].Filter})
	require.True(t, s.Client("local.gw.cloud").Bridge)

	s = rt.ReplayText(t, append(rt.Lines(t, constructed+"bridge-a.log"),
		"1798000005: Sending PUBLISH to local.gw.cloud (d0, q0, r0, m0, 'a', ... (1 bytes))", "1798000009: Client local.gw.cloud closed its connection.")...)
	require.Len(t, s.Subscriptions, 1)
	require.False(t, s.Subscriptions[0].Presumed)
	require.Len(t, s.Bridges, 1)
	require.Equal(t, new(false), s.Bridges[0].Up)
}

func TestLinesThatAreNotUnderstood(t *testing.T) {
	s := rt.ReplayText(t, connectLaptop, "laptop 0 site/#", "New client connected from 10.0.0.1:1 as hmi [v5].", "Client laptop has timed out.",
		"Client laptop was disconnected by a plugin.")
	i := slices.Index(rt.GapCodes(s), model.LineUnread)
	require.GreaterOrEqual(t, i, 0)
	require.Equal(t, 3, s.Coverage.Gaps[i].Count)
	require.True(t, s.Subscriptions[0].Presumed)

	s = rt.ReplayText(t, connectLaptop, "earlier 1 alarms", "Restored 2 clients", "Warning: 2 files")
	require.Equal(t, []string{"earlier|alarms|1"}, rt.Held(s))
}

func TestRecordedLogsHaveNoUnreadLine(t *testing.T) {
	paths, err := filepath.Glob("testdata/2.*/*.log")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		require.NotContains(t, rt.GapCodes(rt.Replay(t, path)), model.LineUnread, path)
	}
}
