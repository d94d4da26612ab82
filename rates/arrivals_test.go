package rates

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/wire"
)

// A quiet time is exactly the whole seconds since the last message or break. Unobserved time at the end leaves it as it was.
func TestQuietTimeGoesByTheLastMessageAndTheLastBreak(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := NewMeter(100)
		paths := []string{"a/#"}
		m.Follow(paths)
		now := time.Unix(1_900_000_000, 0)
		want, broken := Arrival{Filter: "a/#"}, false
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"a/t", "b/t", "b/t", "b/t", "lost"}), 1, 60).Draw(t, "steps") {
			now = now.Add(time.Second)
			if step == "lost" {
				m.Tick(now, 0)
				broken = true
				continue
			}
			m.Counter.Add([]wire.Publish{{Topic: []byte(step)}}, false)
			m.Tick(now, time.Second)
			if broken {
				want.QuietSeconds, broken = 0, false
			}
			want.QuietSeconds++
			if step == "a/t" {
				want.Last, want.QuietSeconds = now, 0
			}
		}
		require.Equal(t, []Arrival{want}, m.Arrivals(paths))
	})
}

func TestAFilterThatIsAddedLateIsQuietOnlyForAsLongAsTheHistoryTells(t *testing.T) {
	m := newClocked(100)
	m.publish("a/t", 1)
	for range 3600 {
		m.second()
	}
	require.Less(t, m.Arrivals([]string{"a/#"})[0].QuietSeconds, 1800.0)
}
