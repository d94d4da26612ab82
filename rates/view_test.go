package rates

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestViewNeverChanges(t *testing.T) {
	m := newClocked(DefaultMaxTopics)
	for i := range 2 * fewIdle {
		m.publish(fmt.Sprint("old/", i), 1)
	}
	m.second()
	view := m.View([]string{"old/#"})
	before := slices.Collect(view.Topics())
	timeline := slices.Clone(view.Timeline)
	require.Len(t, before, 2*fewIdle)

	for range 2000 {
		m.publish("old/7", 1)
		m.publish("new", 1)
		m.second()
	}
	m.ForgetIdle()
	require.Equal(t, 2, m.Counter.Topics())
	require.Equal(t, before, slices.Collect(view.Topics()))
	require.Equal(t, timeline, view.Timeline)
	require.EqualValues(t, 2*fewIdle, view.Loads[0].Messages)
}

func TestViewsShareTheChunksThatDidNotChange(t *testing.T) {
	m := newClocked(DefaultMaxTopics)
	for i := range 2 * chunkSize {
		m.publish(fmt.Sprint("t/", i), 1)
	}
	m.second()
	first := m.View(nil)
	m.publish("t/0", 1)
	m.second()
	second := m.View([]string{"t/#"})
	require.NotSame(t, first.records[0], second.records[0])
	require.Same(t, first.records[1], second.records[1])
}

func TestViewAddsUpWhileTheMeterTicks(t *testing.T) {
	m := newClocked(DefaultMaxTopics)
	done := make(chan struct{})
	var ticker sync.WaitGroup
	defer ticker.Wait()
	defer close(done)
	views := make(chan *View)
	ticker.Go(func() {
		for s := 0; ; s++ {
			for i := range 200 {
				m.publish(fmt.Sprint("t/", s*50+i), 1)
			}
			m.second()
			select {
			case <-done:
				return
			case views <- m.View([]string{"t/#"}):
			}
		}
	})
	for range 100 {
		view := <-views
		var sum Sum
		topics := 0
		for topic := range view.Topics() {
			sum.Add(topic.Sum)
			topics++
		}
		require.Equal(t, view.Totals.Sum, sum)
		require.Equal(t, view.Totals.Topics, topics)
		require.Equal(t, view.Totals.Sum, view.Loads[0].Sum)
	}
}
