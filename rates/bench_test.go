package rates

import (
	"fmt"
	"testing"

	"mqttaudit/internal/wire"
)

// BenchmarkCount gives the time for each message, with a tick and a view for each 200,000 of them.
func BenchmarkCount(b *testing.B) {
	const perTick = 200_000
	for _, topics := range []int{1000, 1_000_000} {
		messages := make([]wire.Publish, max(topics, perTick))
		for i := range messages {
			n := i * 7919 % topics
			messages[i] = wire.Publish{Topic: fmt.Appendf(nil, "site/a/line%02d/unit%07d/telemetry/temperature", n%40, n), PayloadLen: 100, Size: 160}
		}
		b.Run(fmt.Sprint(topics, " topics"), func(b *testing.B) {
			m := newClocked(DefaultMaxTopics)
			round := func() {
				for from := 0; from < len(messages); from += perTick {
					for at := from; at < from+perTick; at += wire.BatchSize {
						m.Counter.Add(messages[at:min(at+wire.BatchSize, from+perTick)], false)
					}
					m.second()
					m.View(nil)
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
