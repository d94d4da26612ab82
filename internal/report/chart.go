package report

import (
	"fmt"
	"html"
	"math"
	"time"

	"github.com/charmbracelet/x/ansi"

	"mqttaudit/internal/show"
	"mqttaudit/rates"
)

// chartWidth is in the SVG's own units, in which text is 12 high.
const chartWidth = 800.0

func (p *page) openSVG(height float64, label string) {
	fmt.Fprintf(p, `<svg viewBox="0 0 %.0f %.0f" role="img" aria-label="%s">`, chartWidth, height, label)
}

func (p *page) label(x, y float64, anchor, class, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%.1f" text-anchor="%s" class="%s">%s</text>`, x, y, anchor, class, html.EscapeString(text))
}

func (p *page) rect(x, y, width, height float64, class string) {
	fmt.Fprintf(p, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" class="%s"/>`, x, y, width, height, class)
}

func (p *page) line(x1, y1, x2, y2 float64, class string) {
	fmt.Fprintf(p, `<path d="M%.1f %.1fL%.1f %.1f" class="%s"/>`, x1, y1, x2, y2, class)
}

type bar struct {
	name, label string
	value       float64
	strong      bool
}

// barsSVG draws a bar for each value, and a line at mark unless that is 0.
func barsSVG(bars []bar, mark float64) string {
	const left, length, row, nameCells = 230.0, 390.0, 21.0, 30
	most := 0.0
	for _, b := range bars {
		most = max(most, b.value)
	}
	if most <= 0 {
		return ""
	}
	var p, labels page
	height := row*float64(len(bars)) + 6
	p.openSVG(height, "Bar chart")
	for i, b := range bars {
		y, width, class := row*float64(i)+4, max(1, length*b.value/most), "area"
		if b.strong {
			class = "strong"
		}
		p.rect(left, y, width, row-6, class)
		labels.label(left-8, y+12, "end", "name", shorten(visible(b.name, maxName), nameCells))
		labels.label(left+width+6, y+12, "start", "halo", b.label)
	}
	if mark > 0 {
		x := left + length*mark/most
		p.line(x, 0, x, height, "mark")
	}
	return p.String() + labels.String() + "</svg>"
}

// shorten cuts the middle out, because names tend to differ at their ends.
func shorten(name string, cells int) string {
	width := ansi.StringWidth(name)
	if width <= cells {
		return name
	}
	return ansi.Truncate(name, cells/2, "…") + ansi.TruncateLeft(name, width-cells/2, "")
}

// roundStep is the least of 1, 2, 5, 10, 20… that is at least x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(x, 1))))
	for _, factor := range []float64{1, 2, 5} {
		if power*factor >= x {
			return power * factor
		}
	}
	return power * 10
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// timelineSVG draws the mean and peak rate in steps, and leaves unobserved time blank.
func timelineSVG(points []rates.Point, bursts []rates.Burst, zone *time.Location) string {
	const left, right, top, bottom, ticks = 56.0, chartWidth - 2, 20.0, 180.0, 4
	if len(points) < 2 {
		return ""
	}
	start := points[0].End.In(zone).Add(-seconds(points[0].Seconds))
	span, most := points[len(points)-1].End.Sub(start), 1.0
	if span <= 0 {
		return ""
	}
	mean := func(pt rates.Point) float64 { return float64(pt.Messages) / pt.Seconds }
	for _, pt := range points {
		if pt.Seconds > 0 {
			most = max(most, pt.PeakRate, min(mean(pt), float64(pt.Messages)))
		}
	}
	step := roundStep(most / ticks)
	steps := math.Ceil(most / step)
	x := func(t time.Time) float64 {
		return left + (right-left)*min(1, max(0, t.Sub(start).Seconds()/span.Seconds()))
	}
	y := func(rate float64) float64 { return bottom - (bottom-top)*min(1, rate/(step*steps)) }

	var p, area, peak page
	p.openSVG(bottom+24, "Messages a second over time")
	for i := range int(min(steps, ticks)) + 1 {
		rate := step * float64(i)
		p.line(left, y(rate), right, y(rate), "grid")
		p.label(left-6, y(rate)+4, "end", "", show.Number(rate))
	}
	end := math.Inf(-1)
	for _, pt := range points {
		if pt.Seconds <= 0 {
			continue
		}
		from, to, move := x(pt.End.Add(-seconds(pt.Seconds))), x(pt.End), "M"
		if from-end < 0.5 {
			from, move = end, "L"
		}
		// A sliver of a second says little about the rate, so its own peak bounds it.
		fmt.Fprintf(&area, "M%.1f %.0fV%.1fH%.1fV%.0fZ", from, bottom, y(min(mean(pt), max(pt.PeakRate, float64(pt.Messages)))), to, bottom)
		fmt.Fprintf(&peak, "%s%.1f %.1fH%.1f", move, from, y(pt.PeakRate), to)
		end = to
	}
	p.put(`<path class="area" d="`, area.String(), `"/><path class="peak" d="`, peak.String(), `"/>`)
	free := 0.0 // where the next burst's number has room
	for i, b := range bursts {
		from, to := x(b.Start), x(b.End())
		p.rect(from-2, top-3, max(0, to-from)+4, bottom-top+3, "mark")
		if middle := min((from+to)/2, right-12); middle >= free {
			p.label(middle, top-8, "middle", "flag", fmt.Sprint("B", i+1))
			free = middle + 28
		}
	}
	layout := time.TimeOnly
	if span > 12*time.Hour {
		layout = "01-02 15:04"
	}
	for i, anchor := range [ticks + 1]string{"start", "middle", "middle", "middle", "end"} {
		at := start.Add(span / ticks * time.Duration(i))
		p.line(x(at), bottom, x(at), bottom+5, "peak")
		p.label(x(at), bottom+18, anchor, "", at.Format(layout))
	}
	return p.String() + "</svg>"
}
