package rates

import (
	"time"
)

// Point is the traffic of a part of the run.
type Point struct {
	End      time.Time `json:"end"`
	Seconds  float64   `json:"seconds"` // observed
	Messages uint64    `json:"messages"`
	PeakRate float64   `json:"peak_rate"`
}

const maxTimeline = 480

// timeline is the whole run in at most maxTimeline points.
type timeline struct {
	points []Point
	span   time.Duration // of a point, less a tick
	opened time.Time     // when the last one began
}

func (t *timeline) add(latest Point) {
	if n := len(t.points); n > 0 && latest.End.Sub(t.opened) < t.span {
		t.points[n-1] = joinPoints(t.points[n-1], latest)
		return
	}
	if len(t.points) == maxTimeline {
		const half = maxTimeline / 2
		for i := range half {
			t.points[i] = joinPoints(t.points[2*i], t.points[2*i+1])
		}
		t.points = t.points[:half]
		t.span = latest.End.Sub(t.points[0].End)/half - time.Second/2
	}
	t.points = append(t.points, latest)
	t.opened = latest.End
}

func joinPoints(a, b Point) Point {
	return Point{b.End, a.Seconds + b.Seconds, a.Messages + b.Messages, max(a.PeakRate, b.PeakRate)}
}
