//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestALinkReturnIsMeasured(t *testing.T) {
	t.Parallel()
	s := startSite(t, "log_type all", "max_queued_messages 5000")
	page := filepath.Join(t.TempDir(), "handover.md")
	p := s.begin("--log", s.Log, "-o", page)
	s.awaitCounts(4) // for the usual rate
	gateway := bt.Connect(t, s.Address, "gw-2")
	for range 1000 {
		gateway.Publish("site/b/telemetry/t", 1, []byte("21.5"))
	}
	s.awaitCounts(2)
	s.end(p)
	text := readFile(t, page)
	require.Contains(t, text, "**measured** · Link return")
	require.Contains(t, text, "gw-2 connected at")
	require.Contains(t, text, "historian-1 had caught up within")
}

func TestABaselineShowsANewSubscriber(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	before, page := filepath.Join(t.TempDir(), "before.json"), filepath.Join(t.TempDir(), "handover.md")
	s.audit("--log", s.Log, "-o", before).requireClear(t)
	s.laptop.Subscribe("site/#", 0)

	c := s.audit("--log", s.Log, "--baseline", before, "-o", page).Baseline
	require.True(t, c.Like, c.Notes)
	require.Equal(t, c.Before.Subscriptions+1, c.After.Subscriptions)
	require.Greater(t, *c.After.SentRate / *c.After.Rate, *c.Before.SentRate / *c.Before.Rate)
	require.Contains(t, readFile(t, page), "**measured** · Before and after")
	require.Contains(t, readFile(t, page), "| new | `laptop` | `site/#` |")

	unlike := s.audit("--log", s.Log, "--baseline", before, "-t", "site/a/#")
	require.False(t, unlike.Baseline.Like)

	saved := readFile(t, before)
	require.Error(t, s.command("--baseline", before, "-o", before).cmd.Run())
	require.Equal(t, saved, readFile(t, before))
}
