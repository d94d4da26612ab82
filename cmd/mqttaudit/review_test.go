package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/review"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestReviewOfAHistoryAndOfTwoResultsAgree(t *testing.T) {
	t.Parallel()
	m, dir := bt.StartMosquitto(t, bt.LogSubscribes), t.TempDir()
	history, before, after := filepath.Join(dir, "h.db"), filepath.Join(dir, "before.json"), filepath.Join(dir, "after.json")
	record := func(file string) {
		o := startAudit(t, m.Address, "--for", "4s", "--log", m.Log, "--history", history, "-o", file).outcome()
		require.True(t, o.Coverage.Subscriptions.Complete, o.Coverage.Subscriptions.Missing)
	}
	bt.Connect(t, m.Address, "historian").Subscribe("site/#", 1).Repeat(1, "site/a/t")
	hmi, laptop := bt.Connect(t, m.Address, "hmi").Subscribe("site/a/+", 0), bt.Connect(t, m.Address, "laptop").Subscribe("#", 0)
	record(before)
	laptop.Close()
	hmi.Subscribe("site/+/+", 0).Unsubscribe("site/a/+")
	bt.Connect(t, m.Address, "dash").Subscribe("site/b/#", 0)
	record(after)

	for _, args := range [][]string{{"--history", history}, {before, after}} {
		r, code := decode[review.Review](start(t, append([]string{"review", "--format", "json"}, args...)...))
		require.Zero(t, code)
		var changes []string
		for _, c := range r.Changes {
			if c.Change != review.Rate { // that depends on the machine's load
				changes = append(changes, string(c.Change)+" "+c.Client+" "+c.Filter)
			}
		}
		require.Equal(t, []string{"new dash site/b/#", "widened hmi site/+/+", "gone laptop #"}, changes)
		require.Len(t, r.Wildcards, 3)
		require.Positive(t, r.Wildcards[0].Value())
	}
}
