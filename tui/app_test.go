package tui

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	tea "charm.land/bubbletea/v2"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

func TestSelectionFollowsItsRow(t *testing.T) {
	d := drive(Options{}, 80, 24, plant()).keys("2 j")
	require.Contains(t, d.chosen(), "historian-1")
	r := plant()
	r.Subscriptions[1], r.Subscriptions[2] = r.Subscriptions[2], r.Subscriptions[1]
	d.send(r)
	require.Contains(t, d.chosen(), "historian-1")

	d.keys("enter")
	r = plant()
	r.Subscriptions = slices.Delete(r.Subscriptions, 2, 3)
	d.send(r)
	require.Contains(t, d.text(), "No longer listed")
	require.Contains(t, d.text(), "Process record")
}

func TestHiddenPanesKeepTheirSelectionButNoOldResult(t *testing.T) {
	r := crowd(inlineRows)
	old := weak.Make(r)
	d := drive(Options{}, 80, 24, r).keys("2 j j")
	selected := strings.Clone(r.Subscriptions[2].Client)
	require.Contains(t, d.chosen(), selected)
	d.keys("3 4 5 6 1")
	r = crowd(inlineRows)
	r.Subscriptions[2], r.Subscriptions[7] = r.Subscriptions[7], r.Subscriptions[2]
	d.send(r)
	runtime.GC()
	require.Nil(t, old.Value())
	require.Contains(t, d.keys("2").chosen(), selected)
}

func TestSortAndSearch(t *testing.T) {
	for _, r := range []*model.Result{crowd(10), crowd(inlineRows)} {
		d := drive(Options{}, 80, 24, r).keys("2 s j")
		require.Contains(t, d.chosen(), "client-000001")
		require.Contains(t, d.keys("S G").chosen(), "client-000000")
		require.Contains(t, d.keys("/ NT-000007 enter").text(), "1/1 ")
		require.Contains(t, d.keys("/ zz").text(), "Nothing matches")
		require.Contains(t, d.keys("esc").chosen(), "client-000007")
		require.Contains(t, d.keys("esc G").chosen(), "client-000000")
	}
}

func TestOwnRowsComeLastInEveryOrder(t *testing.T) {
	d := drive(Options{}, 80, 24, plant())
	for _, keys := range []string{"2", "s", "S", "s", "3", "S"} {
		require.Contains(t, d.keys(keys+" G").chosen(), "mqttauditX1")
	}
}

func TestSearchDuringASlowSortIsNotLost(t *testing.T) {
	d := drive(Options{}, 80, 24, crowd(inlineRows))
	_, slow := d.Update(keyPress("2"))
	d.keys("/ 000007 enter").run(slow)
	require.Contains(t, d.text(), "1/1 ")
}

func TestPauseKeepsTheResultButShowsTrouble(t *testing.T) {
	d := drive(Options{}, 80, 24, plant()).keys("p")
	r := plant()
	r.Findings = nil
	r.Broker.Offline = "timeout"
	d.send(r.FailingOn(model.Warning))
	d.send(endedMsg{})
	for _, want := range []string{"PAUSED", "OFFLINE", "ENDED", "dash-7"} {
		require.Contains(t, d.text(), want)
	}
	require.Contains(t, d.keys("p").text(), "not an all-clear")
}

func TestTreeOpensAndCloses(t *testing.T) {
	d := drive(Options{Tree: plantMeter().Tree}, 80, 40, plant()).keys("4")
	require.Contains(t, d.text(), "line0")
	require.NotContains(t, d.text(), "sensor")
	require.Contains(t, d.keys("l l l l").chosen(), "sensor")
	require.Contains(t, d.keys("h").chosen(), "▾ line")

	d.keys("g")
	_, stale := d.Update(keyPress("t"))
	d.keys("space")
	require.NotContains(t, d.text(), "▾ press", "closing does not wait for the tree")
	d.run(stale)
	require.NotContains(t, d.text(), "▾ press")
	require.Contains(t, d.keys("space").text(), "sensor", "what was open below is remembered")
}

func TestTreeIsCalledSparingly(t *testing.T) {
	calls := 0
	tree := plantMeter().Tree
	d := drive(Options{Tree: func(q rates.TreeQuery) *rates.Branch { calls++; return tree(q) }}, 80, 24, plant())
	after := func(wait time.Duration) *model.Result {
		r := *d.result
		r.End = r.End.Add(wait)
		return &r
	}
	require.Zero(t, calls, "while another pane shows")
	d.keys("4")
	calls = 0
	d.keys("j k").send(after(0))
	require.Zero(t, calls, "before it is due")
	_, first := d.Update(after(maxRest))
	_, second := d.Update(after(maxRest))
	require.NotNil(t, first)
	require.Nil(t, second, "while a call is under way")
}

func TestExport(t *testing.T) {
	t.Chdir(t.TempDir())
	var paths []string
	d := drive(Options{Export: func(_ *model.Result, path string) error {
		if !strings.HasSuffix(path, ".json") {
			return errors.New("unknown format")
		}
		paths = append(paths, path)
		return os.WriteFile(path, nil, 0o600)
	}}, 80, 24, plant())
	require.Contains(t, d.keys("e enter").text(), "Wrote mqttaudit-20260302-093000.json")
	require.Contains(t, d.keys("e enter").text(), "Replace it?")
	require.Contains(t, d.keys("enter").text(), "Kept")
	require.Len(t, paths, 1)
	d.keys("e enter y enter")
	require.Len(t, paths, 2)
	require.Contains(t, d.keys("e ctrl+u q.doc enter").text(), "Export failed: unknown format")
}

func TestKeysAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, b := range bindings() {
		for _, k := range b.Keys() {
			require.False(t, seen[k], k)
			seen[k] = true
		}
	}
}

func TestRunEndsCleanly(t *testing.T) {
	for name, input := range map[string]string{"q": "q", "ctrl+c": "\x03", "context": ""} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if input == "" {
				cancel()
			}
			results := make(chan *model.Result, 1)
			results <- plant()
			close(results)
			require.NoError(t, run(ctx, Options{Results: results},
				tea.WithInput(strings.NewReader(input)), tea.WithOutput(io.Discard), tea.WithWindowSize(80, 24)))
		})
	}
}

// BenchmarkCrowd times Update and View with 100,000 of everything. "arrange" adds
// the work that runs outside Update.
func BenchmarkCrowd(b *testing.B) {
	first := crowd(100_000)
	for name, keys := range map[string]string{"findings": "1", "subscriptions": "2", "subscriptions-sorted": "2 s", "clients": "3", "broker": "5", "flow": "6"} {
		d := drive(Options{}, 200, 50, first).keys(keys + " G")
		b.Run(name+"/key", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				d.send(keyPress([]string{"k", "j"}[i%2]))
			}
		})
		b.Run(name+"/result", func(b *testing.B) {
			for b.Loop() {
				_, cmd := d.Update(new(*first))
				d.View()
				b.StopTimer()
				d.run(cmd)
				b.StartTimer()
			}
		})
		b.Run(name+"/arrange", func(b *testing.B) {
			for b.Loop() {
				d.send(new(*first))
			}
		})
	}
}
