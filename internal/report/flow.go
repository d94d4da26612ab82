package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/flow"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// flowRows fit under the verdict on an A4 page.
const flowRows = 10

// The flow's layout, in the chart's units.
const (
	flowTop, flowRowHeight   = 22.0, 32.0
	publisherX, subscriberX  = 170.0, 610.0
	branchLeft, branchRight  = 305.0, 465.0
	thinnestLink, widestLink = 1.3, 17.0
)

var markClasses = map[flow.Mark]string{flow.Fine: "fine", flow.Unapproved: "unapproved", flow.Broken: "broken"}

// flowChart draws who publishes to which branch, and who is sent it.
func flowChart(r *model.Result) Chart {
	picture := flow.Of(r, flowRows)
	if picture.Empty() {
		return Chart{}
	}
	d := &flowDrawing{Picture: picture, rows: max(flow.MinRows, len(picture.Publishers), len(picture.Branches), len(picture.Subscribers))}
	bottom := flowTop + flowRowHeight*float64(d.rows)
	d.openSVG(bottom+24, "Publishers, branches and subscribers")
	d.label(publisherX, 12, "end", "head", "Publishers")
	d.label((branchLeft+branchRight)/2, 12, "middle", "head", "Branches")
	d.label(subscriberX, 12, "start", "head", "Subscribers")
	d.links(d.In, d.Publishers, publisherX, branchLeft)
	d.links(d.Out, d.Subscribers, subscriberX, branchRight)
	d.clients(d.Publishers, publisherX, -1, false)
	d.clients(d.Subscribers, subscriberX, 1, d.Measured)
	d.branches()
	d.legend(bottom + 14)
	caption := d.Caveats()
	if d.Measured {
		caption = slices.Insert(caption, 0, "Wider lines carry more messages.")
	}
	return Chart{SVG: d.String() + "</svg>", Caption: strings.Join(caption, " ")}
}

type flowDrawing struct {
	page
	*flow.Picture
	rows int
}

// y is the middle of a node. A short column is spread over the whole height.
func (d *flowDrawing) y(i int, column []flow.Node) float64 {
	return flowTop + flowRowHeight*float64(d.rows)*(float64(i)+0.5)/float64(len(column))
}

// links draws the marked ones last, so that they lie on top.
func (d *flowDrawing) links(links []flow.Link, clients []flow.Node, clientX, branchX float64) {
	most := cmp.Or(d.MostRate(), 1)
	middle := (clientX + branchX) / 2
	for _, l := range slices.SortedStableFunc(slices.Values(links), func(a, b flow.Link) int { return cmp.Compare(a.Mark, b.Mark) }) {
		from, to := d.y(l.Client, clients), d.y(l.Branch, d.Branches)
		curve := fmt.Sprintf("M%.0f %.1fC%.0f %.1f %.0f %.1f %.0f %.1f", clientX, from, middle, from, middle, to, branchX, to)
		d.link(curve, max(thinnestLink, widestLink*l.Rate/most), l.Mark, l.Inferred)
		if l.Mark == flow.Broken {
			d.cross(middle, (from+to)/2)
		}
	}
}

func (d *flowDrawing) link(path string, width float64, mark flow.Mark, inferred bool) {
	fmt.Fprintf(d, `<path d="%s" stroke-width="%.1f" class="link %s%s"/>`, path, width, markClasses[mark], when(inferred, " inferred"))
}

func (d *flowDrawing) cross(x, y float64) {
	fmt.Fprintf(d, `<circle cx="%.1f" cy="%.1f" r="7" class="cut"/><path d="M%.1f %.1fl7 7m0-7l-7 7" class="cut"/>`, x, y, x-3.5, y-3.5)
}

// clients writes the names to the left of x if outward is -1, and to the right if it is 1.
func (d *flowDrawing) clients(nodes []flow.Node, x, outward float64, rated bool) {
	anchor := map[float64]string{-1: "end", 1: "start"}[outward]
	for i, n := range nodes {
		y := d.y(i, nodes)
		d.rect(x-2.5, y-11, 5, 22, "node "+markClasses[n.Mark])
		d.name(x+8*outward, y, anchor, n, when(rated, n.RateWords()))
	}
}

func (d *flowDrawing) branches() {
	for i, n := range d.Branches {
		y := d.y(i, d.Branches)
		d.rect(branchLeft, y-14, branchRight-branchLeft, 28, "branch "+markClasses[n.Mark])
		d.name((branchLeft+branchRight)/2, y, "middle", n, when(d.Measured, n.RateWords()))
	}
}

// name says a mark in words too, for greyscale.
func (d *flowDrawing) name(x, y float64, anchor string, n flow.Node, figures string) {
	const cells = 21
	times := when(n.Kind == flow.Named && n.Clients > 1, " ×"+show.Count(n.Clients))
	if detail := joined(": ", n.Mark.String(), figures); detail != "" {
		d.label(x, y+10, anchor, "detail "+markClasses[n.Mark], detail)
		y -= 5.5
	}
	d.label(x, y+4, anchor, when(n.Kind == flow.Named, "name"), shorten(visible(n.Title(), maxName), cells-len(times))+times)
}

// legend has only what the picture uses.
func (d *flowDrawing) legend(y float64) {
	links := slices.Concat(d.In, d.Out)
	x := publisherX
	entry := func(words string, mark flow.Mark, inferred bool) {
		if !slices.ContainsFunc(links, func(l flow.Link) bool { return inferred && l.Inferred || !inferred && l.Mark == mark }) {
			return
		}
		d.link(fmt.Sprintf("M%.0f %.0fh34", x, y), 6, mark, inferred)
		if mark == flow.Broken {
			d.cross(x+17, y)
		}
		d.label(x+40, y+4, "start", "detail", words)
		x += 62 + 5.4*float64(len(words))
	}
	entry(flow.Unapproved.String(), flow.Unapproved, false)
	entry("broken: messages do not arrive", flow.Broken, false)
	entry("inferred from byte counts", flow.Fine, true)
}
