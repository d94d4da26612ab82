package rates

import (
	"math"
	"slices"
	"time"
)

// Window is a sliding period that ends now.
type Window int

// The sliding windows, and the whole run.
const (
	Last10s Window = iota
	Last1m
	Last15m
	WholeRun

	numWindows = WholeRun
)

func (w Window) String() string { return [...]string{"10s", "1m", "15m", "run"}[w] }

func (w Window) seconds() float64 { return [...]float64{10, 60, 900}[w] }

// Flow is messages and payload bytes per second.
type Flow struct {
	Rate     float64 `json:"rate"`
	ByteRate float64 `json:"payload_bytes_per_s"`
}

// Windows holds the flow in each sliding window.
type Windows struct {
	Last10s Flow `json:"10s"`
	Last1m  Flow `json:"1m"`
	Last15m Flow `json:"15m"`
}

// At returns the flow in one of the sliding windows.
func (ws *Windows) At(w Window) *Flow { return [...]*Flow{&ws.Last10s, &ws.Last1m, &ws.Last15m}[w] }

// cell is some topics' traffic in a slice or a window. Seven digits of bytes do for a rate.
type cell struct {
	messages uint32
	bytes    float32
}

func cellOf(s Sum) cell { return cell{uint32(s.Messages), float32(s.PayloadBytes)} }

func (c *cell) add(o cell) {
	c.messages += o.messages
	c.bytes += o.bytes
}

func (c cell) over(seconds float64) Flow {
	if seconds == 0 {
		return Flow{}
	}
	return Flow{float64(c.messages) / seconds, float64(c.bytes) / seconds}
}

// cellChunk is the traffic of chunkSize topics in one slice.
type cellChunk struct{ messages, bytes column }

func (c *cellChunk) at(i int) cell { return cell{uint32(c.messages.at(i)), float32(c.bytes.at(i))} }

func (c *cellChunk) add(i int, messages, bytes uint64) {
	c.messages.add(i, messages)
	c.bytes.add(i, bytes)
}

// slice is every topic's traffic in one period. A quiet chunk is nil.
type slice struct {
	end     time.Time
	seconds float64 // observed
	total   cell
	cells   []*cellChunk
}

// peak turns a count into a rate that a short last slice cannot inflate.
func (s *slice) peak(messages uint32) float64 { return float64(messages) / max(s.seconds, 1) }

// each calls f for the topics that had a message.
func (s *slice) each(f func(topic int, c cell)) {
	for chunk, cells := range s.cells {
		if cells == nil {
			continue
		}
		for i := range chunkSize {
			if messages := cells.messages.at(i); messages > 0 {
				f(chunk*chunkSize+i, cell{uint32(messages), float32(cells.bytes.at(i))})
			}
		}
	}
}

const (
	// cellBudget keeps the windows of a million topics in 28 MB, while their counts have one digit.
	cellBudget = 7 << 20
	minSlices  = 6
	maxSlices  = 96

	// SparkSteps is the number of points in a sparkline.
	SparkSteps = 30
)

// history is the last 15 minutes in slices, oldest first. New slices are a
// second long, and merge as they age; sooner where there are more topics. A
// window is the run of whole slices nearest to its length, so its rate is
// exact for the time that it spans.
type history struct {
	slices []slice
	spare  []*cellChunk
}

func (h *history) newChunk() *cellChunk {
	if len(h.spare) == 0 {
		return new(cellChunk)
	}
	cells := h.spare[len(h.spare)-1]
	h.spare = h.spare[:len(h.spare)-1]
	cells.messages.reset()
	cells.bytes.reset()
	return cells
}

func (h *history) release(i int) {
	for _, cells := range h.slices[i].cells {
		if cells != nil {
			h.spare = append(h.spare, cells)
		}
	}
	h.slices = slices.Delete(h.slices, i, i+1)
}

func (h *history) push(s slice, topics int) {
	h.slices = append(h.slices, s)
	for s.end.Sub(h.slices[0].end).Seconds() >= Last15m.seconds() {
		h.release(0)
	}
	affordable := cellBudget/(topics+1) - 1
	for len(h.slices) > min(max(affordable, minSlices), maxSlices) {
		h.mergeOne()
	}
}

// mergeOne joins the two neighbours that are shortest for their age.
func (h *history) mergeOne() {
	best := 0
	least := math.Inf(1)
	age := 0.0
	for i := len(h.slices) - 2; i >= 0; i-- {
		length := h.slices[i].seconds + h.slices[i+1].seconds
		cost := length / (age + 3)
		if length > Last15m.seconds()*2/3 { // or the oldest would grow for ever
			cost += 1e6
		}
		if cost <= least {
			best = i
			least = cost
		}
		age += h.slices[i+1].seconds
	}
	older := &h.slices[best]
	newer := &h.slices[best+1]
	newer.seconds += older.seconds
	newer.total.add(older.total)
	for chunk, cells := range older.cells {
		if chunk == len(newer.cells) {
			newer.cells = append(newer.cells, nil)
		}
		if into := newer.cells[chunk]; into == nil {
			newer.cells[chunk] = cells
			older.cells[chunk] = nil
		} else if cells != nil {
			into.messages.addColumn(cells.messages)
			into.bytes.addColumn(cells.bytes)
		}
	}
	h.release(best)
}

// window returns the newest slices that come nearest to a window's length.
func (h *history) window(w Window) (recent []slice, seconds float64) {
	from := len(h.slices)
	for from > 0 {
		older := h.slices[from-1].seconds
		if seconds > 0 && seconds+older/2 > w.seconds() {
			break
		}
		seconds += older
		from--
	}
	return h.slices[from:], seconds
}

// spark samples the last minute's rate, oldest first. A young run has fewer points.
func (h *history) spark(messages func(slice int) uint32) []float64 {
	step := Last1m.seconds() / SparkSteps
	points := make([]float64, 0, SparkSteps)
	var sum, filled float64
	for i := len(h.slices) - 1; i >= 0 && len(points) < SparkSteps; i-- {
		seconds := h.slices[i].seconds
		for left := seconds; left > 1e-6 && len(points) < SparkSteps; {
			take := min(left, step-filled)
			sum += float64(messages(i)) * take / seconds
			left -= take
			filled += take
			if filled >= step-1e-6 {
				points = append(points, sum/step)
				sum = 0
				filled = 0
			}
		}
	}
	slices.Reverse(points)
	return points
}
