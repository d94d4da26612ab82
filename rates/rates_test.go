package rates

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// clocked is a Meter with a clock of its own.
type clocked struct {
	*Meter
	now time.Time
}

func newClocked(maxTopics int) *clocked { return &clocked{NewMeter(maxTopics), time.Unix(1e9, 0)} }

func (c *clocked) publish(name string, n int) {
	for range n {
		c.Counter.Add([]wire.Publish{{Topic: []byte(name), PayloadLen: 10, Size: 25}}, false)
	}
}

func (c *clocked) second() {
	c.now = c.now.Add(time.Second)
	c.Tick(c.now, time.Second)
}

func TestWindowsSlide(t *testing.T) {
	m := newClocked(10)
	for s := range 2000 {
		switch {
		case s >= 1990:
			m.publish("a/b", 61)
		case s >= 1000:
			m.publish("a/b", 1)
		}
		m.second()
	}
	load := *m.View([]string{"a/#"}).Loads[0]
	require.Equal(t, Flow{61, 610}, load.Windows.Last10s)
	require.InEpsilon(t, 11, load.Windows.Last1m.Rate, 0.05)
	require.InEpsilon(t, 1+600.0/900, load.Windows.Last15m.Rate, 0.05)
	require.InDelta(t, 0.8, load.Rate, 1e-9)
	require.Equal(t, 61.0, load.PeakRate)
	require.Equal(t, load, m.Totals().Load)
}

func TestFewSlicesStillForgetOldTraffic(t *testing.T) {
	var h history
	now := time.Unix(1e9, 0)
	for s := range 5000 {
		latest := slice{end: now.Add(time.Duration(s) * time.Second), seconds: 1}
		h.push(latest, 5_000_000)
		require.LessOrEqual(t, len(h.slices), minSlices)
		for w := range numWindows {
			if _, seconds := h.window(w); s > 1000 {
				require.InDelta(t, w.seconds(), seconds, w.seconds())
			}
		}
	}
}

func TestUnobservedTimeLowersNoRate(t *testing.T) {
	m := newClocked(10)
	m.publish("a", 5)
	m.second()
	m.Tick(m.now.Add(time.Minute), 0)
	require.Equal(t, 5.0, m.Totals().Rate)
}

func TestTotalsStayExactPastTheLimit(t *testing.T) {
	m := newClocked(3)
	for i := range 10 {
		m.publish(fmt.Sprint("t/", i), 2)
	}
	m.second()
	got := m.Totals()
	require.Equal(t, Sum{20, 200, 500}, got.Sum)
	require.Equal(t, Sum{14, 140, 350}, got.Overflow)
	require.Equal(t, 3, got.Topics)
}

func TestManyTopics(t *testing.T) {
	m := newClocked(DefaultMaxTopics)
	for range 2 {
		for i := range 30_000 {
			m.publish(fmt.Sprintf("wide/%060d", i), 1+i/29_999)
		}
		m.second()
	}
	require.Equal(t, 30_000, m.Totals().Topics)
	top := Busiest(m.View(nil).Topics(), 2)
	require.Equal(t, []uint64{4, 2}, []uint64{top[0].Messages, top[1].Messages})
	require.Equal(t, fmt.Sprintf("wide/%060d", 0), top[1].Name)

	wide := m.Tree(TreeQuery{Open: func(string) bool { return true }}).Children[0]
	require.Len(t, wide.Children, maxChildren+1)
	require.Equal(t, 30_000-maxChildren, wide.Children[maxChildren].Topics)
	require.EqualValues(t, 60_002, wide.Messages)
}

func TestTreeTotalsSubtrees(t *testing.T) {
	m := newClocked(10)
	for range 2 {
		m.publish("a", 1)
		m.publish("a/b/c", 2)
		m.publish("a/d", 4)
		m.second()
	}
	a := m.Tree(TreeQuery{Open: func(path string) bool { return path == "a" }}).Children[0]
	require.True(t, a.Topic && a.Parent)
	require.Equal(t, []float64{7}, a.Recent)
	require.Equal(t, "a/b", a.Children[0].Path)
	require.Equal(t, 2.0, a.Children[0].Rate)
	require.Nil(t, a.Children[0].Children)
	require.EqualValues(t, 8, m.Tree(TreeQuery{Contains: "/D"}).Messages)
}

func TestLoadsAgreeWithPlainCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newClocked(100)
		m.filters.room = rapid.SampledFrom([]int{0, 3, maxClassBytes}).Draw(t, "room")
		var paths []string
		var seconds [][]string
		for range rapid.IntRange(1, 6).Draw(t, "seconds") {
			paths = append(paths, rapid.StringMatching(`([ab+]/){0,2}[ab+#]`).Draw(t, "path"))
			m.Follow(paths)
			names := rapid.SliceOf(rapid.StringMatching(`([ab]/){0,2}[ab]`)).Draw(t, "topics")
			for _, name := range names {
				m.publish(name, 1)
			}
			seconds = append(seconds, names)
			m.second()
		}
		for i, load := range m.View(paths).Loads {
			var all []string
			peak := 0
			for _, names := range seconds {
				matched := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !topic.Match(paths[i], name) })
				all = append(all, matched...)
				peak = max(peak, len(matched))
			}
			require.EqualValues(t, len(all), load.Messages)
			require.EqualValues(t, peak, load.PeakRate)
			slices.Sort(all)
			require.Len(t, slices.Compact(all), load.Topics)
		}
	})
}

func TestForgottenFiltersKeepTheOthersRight(t *testing.T) {
	m := newClocked(10)
	m.publish("a/b", 3)
	m.second()
	for i := range 3000 {
		m.Follow([]string{"a/#", fmt.Sprint("reply/", i)})
	}
	require.Less(t, len(m.filters.ids), 1100)
	require.EqualValues(t, 3, m.View([]string{"a/#"}).Loads[0].Messages)
}

func TestCountingDoesNotAllocate(t *testing.T) {
	m := NewMeter(10)
	batch := []wire.Publish{{Topic: []byte("a/b")}}
	require.Zero(t, testing.AllocsPerRun(100, func() { m.Counter.Add(batch, false) }))
}

func TestFindsAFlush(t *testing.T) {
	m := newClocked(100)
	began := m.now
	for s := range 5000 {
		for i := range 20 {
			m.publish(fmt.Sprint("site/gw", i, "/t"), 5+(s+i)%2)
		}
		for i := range map[int]int{30: 500, 31: 2000, 32: 2000, 33: 1500}[s] {
			m.publish(fmt.Sprint("site/gw7/buffered/", i%10), 1)
		}
		m.second()
	}
	require.Equal(t, []Burst{{
		Start: began.Add(30750 * time.Millisecond), Seconds: 3, Messages: 6000, PayloadBytes: 60_000, PeakRate: 2110, Branch: "site/gw7/buffered/#",
	}}, m.View(nil).Bursts)

	timeline := m.View(nil).Timeline
	require.LessOrEqual(t, len(timeline), maxTimeline)
	var total uint64
	for _, p := range timeline {
		total += p.Messages
		require.LessOrEqual(t, p.Seconds, 32.0)
	}
	require.Equal(t, m.Totals().Messages, total)
}

func TestTopicsThatComeAndGoTakeFlatMemory(t *testing.T) {
	m := newClocked(DefaultMaxTopics)
	m.Follow([]string{"job/#", "steady"})
	most := 0
	for s := range 6000 {
		for i := range 20 {
			m.publish(fmt.Sprint("job/", s, "/", i), 1)
		}
		m.publish("steady", 1)
		if s%60 == 0 {
			m.ForgetIdle()
		}
		m.second()
		most = max(most, m.Counter.Topics())
	}
	require.Less(t, most, 20*900*2)
	loads := m.View([]string{"job/#", "steady"}).Loads
	require.Equal(t, []uint64{120_000, 6000}, []uint64{loads[0].Messages, loads[1].Messages})
	require.Equal(t, []float64{20, 1}, []float64{loads[0].Windows.Last15m.Rate, loads[1].Windows.Last15m.Rate})
	require.Equal(t, m.Totals().Topics, loads[0].Topics+1)
	require.EqualValues(t, 6000, Busiest(m.View(nil).Topics(), 1)[0].Messages)
}
