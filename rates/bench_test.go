package rates

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mqttaudit/internal/wire"
)

// BenchmarkCount gives the time for each message, with a tick for each 200,000 of them.
// A view after each tick, as the terminal UI takes, has the next tick copy the records that change.
func BenchmarkCount(b *testing.B) {
	const perTick = 200_000
	for _, c := range []struct {
		topics int
		views  bool
	}{{1000, false}, {1_000_000, false}, {1_000_000, true}} {
		topics := c.topics
		messages := make([]wire.Publish, max(topics, perTick))
		for i := range messages {
			n := i * 7919 % topics
			messages[i] = wire.Publish{Topic: fmt.Appendf(nil, "site/a/line%02d/unit%07d/telemetry/temperature", n%40, n), PayloadLen: 100, Size: 160}
		}
		b.Run(fmt.Sprintf("topics=%d/views=%t", topics, c.views), func(b *testing.B) {
			m := newClocked(DefaultMaxTopics)
			round := func() {
				for from := 0; from < len(messages); from += perTick {
					for at := from; at < from+perTick; at += wire.BatchSize {
						m.Counter.Add(messages[at:min(at+wire.BatchSize, from+perTick)], false)
					}
					m.second()
					if c.views {
						m.View(nil)
					}
				}
			}
			round()
			for b.Loop() {
				round()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(messages)), "ns/msg")
		})
	}
}

// BenchmarkOverlap gives the time for each topic under 10,000 filters of nine levels, 70% of them +.
func BenchmarkOverlap(b *testing.B) {
	const topics = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(plusShare float64) string {
		levels := make([]string, 9)
		for i := range levels {
			levels[i] = fmt.Sprint("n", random.IntN(4))
			if random.Float64() < plusShare {
				levels[i] = "+"
			}
		}
		return strings.Join(levels, "/")
	}
	paths := make([]string, 10_000)
	for i := range paths {
		paths[i] = draw(0.7)
	}
	for b.Loop() {
		m := newClocked(DefaultMaxTopics)
		for range topics {
			m.publish(draw(0), 1)
		}
		m.second()
		m.View(paths)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*topics), "ns/topic")
}
