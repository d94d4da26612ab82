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
		y := row*float64(i) + 4
		width := max(1, length*b.value/most)
		class := "area"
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

// The timeline's plot area, and the number of steps on each axis.
const (
	plotLeft, plotRight = 56.0, chartWidth - 2
	plotTop, plotBottom = 20.0, 180.0
	axisSteps           = 4
)

// plot maps times and rates to the timeline's area.
type plot struct {
	page
	start       time.Time
	span        time.Duration
	step, steps float64 // of the rate axis
}

func (p *plot) x(t time.Time) float64 {
	return plotLeft + (plotRight-plotLeft)*min(1, max(0, t.Sub(p.start).Seconds()/p.span.Seconds()))
}

func (p *plot) y(rate float64) float64 {
	return plotBottom - (plotBottom-plotTop)*min(1, rate/(p.step*p.steps))
}

func meanRate(pt rates.Point) float64 { return float64(pt.Messages) / pt.Seconds }

// timelineSVG draws the mean and peak rate in steps, and leaves unobserved time blank.
func timelineSVG(points []rates.Point, bursts []rates.Burst, zone *time.Location) string {
	if len(points) < 2 {
		return ""
	}
	p := &plot{start: points[0].End.In(zone).Add(-seconds(points[0].Seconds))}
	p.span = points[len(points)-1].End.Sub(p.start)
	if p.span <= 0 {
		return ""
	}
	most := 1.0
	for _, pt := range points {
		if pt.Seconds > 0 {
			most = max(most, pt.PeakRate, min(meanRate(pt), float64(pt.Messages)))
		}
	}
	p.step = roundStep(most / axisSteps)
	p.steps = math.Ceil(most / p.step)

	p.openSVG(plotBottom+24, "Messages a second over time")
	p.rateAxis()
	p.rates(points)
	p.bursts(bursts)
	p.timeAxis()
	return p.String() + "</svg>"
}

func (p *plot) rateAxis() {
	for i := range int(min(p.steps, axisSteps)) + 1 {
		rate := p.step * float64(i)
		p.line(plotLeft, p.y(rate), plotRight, p.y(rate), "grid")
		p.label(plotLeft-6, p.y(rate)+4, "end", "", show.Number(rate))
	}
}

func (p *plot) rates(points []rates.Point) {
	var area, peak page
	end := math.Inf(-1)
	for _, pt := range points {
		if pt.Seconds <= 0 {
			continue
		}
		from := p.x(pt.End.Add(-seconds(pt.Seconds)))
		to := p.x(pt.End)
		move := "M"
		if from-end < 0.5 {
			from = end
			move = "L"
		}
		// A sliver of a second says little about the rate, so its own peak bounds it.
		mean := min(meanRate(pt), max(pt.PeakRate, float64(pt.Messages)))
		fmt.Fprintf(&area, "M%.1f %.0fV%.1fH%.1fV%.0fZ", from, plotBottom, p.y(mean), to, plotBottom)
		fmt.Fprintf(&peak, "%s%.1f %.1fH%.1f", move, from, p.y(pt.PeakRate), to)
		end = to
	}
	p.put(`<path class="area" d="`, area.String(), `"/><path class="peak" d="`, peak.String(), `"/>`)
}

func (p *plot) bursts(bursts []rates.Burst) {
	free := 0.0 // where the next burst's number has room
	for i, b := range bursts {
		from, to := p.x(b.Start), p.x(b.End())
		p.rect(from-2, plotTop-3, max(0, to-from)+4, plotBottom-plotTop+3, "mark")
		if middle := min((from+to)/2, plotRight-12); middle >= free {
			p.label(middle, plotTop-8, "middle", "flag", fmt.Sprint("B", i+1))
			free = middle + 28
		}
	}
}

func (p *plot) timeAxis() {
	layout := time.TimeOnly
	if p.span > 12*time.Hour {
		layout = "01-02 15:04"
	}
	for i, anchor := range [axisSteps + 1]string{"start", "middle", "middle", "middle", "end"} {
		at := p.start.Add(p.span / axisSteps * time.Duration(i))
		p.line(p.x(at), plotBottom, p.x(at), plotBottom+5, "peak")
		p.label(p.x(at), plotBottom+18, anchor, "", at.Format(layout))
	}
}
