package rates

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/wire"
)

func TestPeaksSinceForgetsEarlierSeconds(t *testing.T) {
	m := NewMeter(10)
	start := time.Unix(1e9, 0)
	paths := []string{"a/#", "b/#"}
	m.Follow(paths)
	for i, n := range []int{50, 3, 7, 2} {
		batch := []wire.Publish{{Topic: []byte("c")}}
		for range n {
			batch = append(batch, wire.Publish{Topic: []byte("a/x")})
		}
		m.Counter.Add(batch, false)
		m.Tick(start.Add(time.Duration(i)*time.Second), time.Second)
	}
	each, all := m.PeaksSince(append(paths, "unfollowed/#"), start)
	require.Equal(t, []float64{7, 0, 0}, each)
	require.Equal(t, 8.0, all)
	require.Equal(t, 50.0, m.View(paths).Loads[0].PeakRate)
}
