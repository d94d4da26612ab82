package rates

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// binaryName writes a number's low six bits as levels.
func binaryName(n int, zero, one string) string {
	return strings.NewReplacer("0", zero+"/", "1", one+"/").Replace(fmt.Sprintf("%06b", n)) + "t"
}

func TestOverlappingFiltersTakeNoMoreClassesThanTopics(t *testing.T) {
	const topics = 64
	m := newClocked(topics)
	for i := range topics {
		m.publish(binaryName(i, "a", "b"), 1)
	}
	m.second()
	var paths []string
	for i := range topics { // one at a time, so that topics keep changing class
		paths = append(paths, binaryName(i, "+", "b"))
		m.Follow(paths)
	}
	require.LessOrEqual(t, len(m.filters.classes), topics+1)
	for i, load := range m.View(paths).Loads {
		want := 1 << strings.Count(paths[i], "+")
		require.Equal(t, want, load.Topics, paths[i])
		require.EqualValues(t, want, load.PeakRate, paths[i])
	}
}

func TestANewFilterLeavesTheLastMessageOfAnotherAlone(t *testing.T) {
	m := newClocked(10)
	m.Follow([]string{"a/#"})
	m.publish("a/b", 1)
	m.second()
	last := m.now
	for range 600 { // that second merges with later ones
		m.second()
	}
	m.Follow([]string{"a/#", "+/b"})
	require.WithinDuration(t, last, m.Arrivals([]string{"a/#"})[0].Last, time.Millisecond)
}
