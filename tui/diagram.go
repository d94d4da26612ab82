package tui

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"mqttaudit/internal/flow"
	"mqttaudit/internal/show"
)

// The widths of a diagram's parts, in cells.
const (
	shortestWire, longestWire = 4, 30
	shortestName, longestName = 12, 48
	usualName                 = 22
	signWidth, rateWidth      = 2, 7
	wordWidth                 = 14
)

// markSigns tell the marks apart without colour too.
var markSigns = map[flow.Mark]span{flow.Fine: {"", plain}, flow.Unapproved: {"! ", warn}, flow.Broken: {"✗ ", bad}}

// diagram draws a picture branch by branch, each with its own publishers to the left and its own
// subscribers to the right. Lines that cross cannot be followed on a grid of characters.
type diagram struct {
	*flow.Picture
	fans []fan
	most float64 // the rate that fills a wire

	// The widths of the three columns of names, and of the wires between them.
	left, middle, right, wire int
	worded                    bool // there is room to say a subscriber's mark in words
}

// fan is a branch and its links, the worst and then the heaviest first.
type fan struct {
	branch  flow.Node
	in, out []end
}

// end is a link and its client.
type end struct {
	flow.Link
	client flow.Node
}

func newDiagram(p *flow.Picture, width int) *diagram {
	d := &diagram{Picture: p, most: p.MostRate(), left: shortestName, middle: shortestName, right: shortestName}
	for i, b := range p.Branches {
		d.fans = append(d.fans, fan{b, endsAt(i, p.In, p.Publishers), endsAt(i, p.Out, p.Subscribers)})
	}
	if in, out := looseEnds(p.In, p.Publishers), looseEnds(p.Out, p.Subscribers); len(in)+len(out) > 0 {
		d.fans = append(d.fans, fan{flow.Node{Kind: flow.Unknown}, in, out})
	}
	slices.SortStableFunc(d.fans, func(a, b fan) int { return cmp.Compare(b.worst(), a.worst()) })
	d.layOut(width)
	return d
}

func endsAt(branch int, links []flow.Link, clients []flow.Node) (ends []end) {
	for _, l := range links {
		if l.Branch == branch {
			ends = append(ends, newEnd(l, clients[l.Client]))
		}
	}
	slices.SortFunc(ends, func(a, b end) int {
		return cmp.Or(cmp.Compare(b.mark(), a.mark()), cmp.Compare(b.size(), a.size()), strings.Compare(a.client.Name, b.client.Name))
	})
	return ends
}

// newEnd narrows a row of many clients to those that use this branch.
func newEnd(l flow.Link, row flow.Node) end {
	row.Clients = l.Clients
	if l.Clients == 1 {
		row.Kind, row.Name = flow.Named, l.First
	}
	return end{l, row}
}

// size is the rate's order of magnitude, so that like clients do not swap places every second.
func (e end) size() float64 { return math.Floor(math.Log10(e.Rate)) }

// looseEnds is the marked clients that have no link, such as a listed one that is not there.
func looseEnds(links []flow.Link, clients []flow.Node) (ends []end) {
	for i, c := range clients {
		if c.Mark != flow.Fine && !slices.ContainsFunc(links, func(l flow.Link) bool { return l.Client == i }) {
			c.Unmeasured = true
			ends = append(ends, end{flow.Link{Mark: c.Mark}, c})
		}
	}
	return ends
}

// mark is the link's own, or else that of a client which should not be there at all.
func (e end) mark() flow.Mark {
	if e.Mark == flow.Fine && e.client.Mark == flow.Unapproved {
		return flow.Unapproved
	}
	return e.Mark
}

func (f fan) worst() flow.Mark {
	worst := f.branch.Mark
	for _, e := range slices.Concat(f.in, f.out) {
		worst = max(worst, e.mark())
	}
	return worst
}

// layOut gives the names what they need, as far as the widest can be cut, and the wires the rest.
func (d *diagram) layOut(width int) {
	for _, f := range d.fans {
		d.middle = max(d.middle, f.name(longestName).width())
		for _, e := range f.in {
			d.left = max(d.left, e.name(longestName).width())
		}
		for _, e := range f.out {
			d.right = max(d.right, e.name(longestName).width())
		}
	}
	const gaps = 10 // the margins, the junctions and the spaces beside the wires
	spare := func() int { return width - gaps - rateWidth - d.left - d.middle - d.right }
	cutNames := func(wires, shortest int) {
		for spare() < wires {
			widest := slices.MaxFunc([]*int{&d.left, &d.right, &d.middle}, func(a, b *int) int { return *a - *b })
			if *widest <= shortest {
				return
			}
			*widest--
		}
	}
	cutNames(width/3, usualName)
	cutNames(2*shortestWire, signWidth)
	room := spare()
	if room-wordWidth >= 4*shortestWire {
		d.worded = true
		room -= wordWidth
	}
	d.wire = min(max(room/2, 1), longestWire)
}

func (f fan) name(width int) line {
	sign := markSigns[f.branch.Mark]
	title := span{f.branch.Title(), heading}
	switch f.branch.Kind {
	case flow.Rest:
		title.ink = dim
	case flow.Unknown:
		title = span{"no known branch", dim}
	case flow.Named:
	}
	name, _ := line{sign, title}.cut(width)
	return name
}

// name keeps the number of clients when it has to be cut.
func (e end) name(width int) line {
	sign := markSigns[e.mark()]
	title := span{when(e.Inferred, "~") + e.client.Title(), sign.ink}
	if e.client.Kind != flow.Named && e.mark() == flow.Fine {
		title.ink = dim
	}
	count := text(when(e.client.Kind == flow.Named && e.client.Clients > 1, " ×"+show.Count(e.client.Clients)), dim)
	name, _ := line{sign, title}.cut(width - count.width())
	return append(name, count...)
}

func (d *diagram) heads() line {
	return slices.Concat(
		line{spaces(1)}, text("PUBLISHERS", dim).fitRight(d.left), line{spaces(d.wire + 3)},
		text("BRANCH", dim).fit(d.middle), line{spaces(d.wire + 4)},
		text("SUBSCRIBERS", dim).fit(d.right), text("MSG/S", dim).fitRight(rateWidth+1))
}

// height leaves a line for the branch's rate.
func (f fan) height() int { return max(len(f.in), len(f.out), 2) }

// lines sets the branches apart, if they still fit the room.
func (d *diagram) lines(room int) (lines []line) {
	for _, f := range d.fans {
		room -= f.height() + 1
	}
	for _, f := range d.fans {
		if room >= 0 {
			lines = append(lines, nil)
		}
		for i := range f.height() {
			lines = append(lines, slices.Concat(line{spaces(1)}, d.publisher(f.in, i), d.branch(f, i), d.subscriber(f.out, i)))
		}
	}
	return lines
}

func (d *diagram) publisher(ends []end, i int) line {
	if i >= len(ends) {
		unknown := i == 0 && !d.Measured // with traffic, the picture has a row for that
		return append(text(when(unknown, "not known"), dim).fitRight(d.left), spaces(d.wire+2))
	}
	wire := d.wireOf(ends[i])
	slices.Reverse(wire) // the bars of both sides grow from the branch
	return slices.Concat(ends[i].name(d.left).fitRight(d.left), line{spaces(1)}, wire, junction(i, len(ends), "┤", "┘"))
}

// branch is the name on the first line, and its rate below.
func (d *diagram) branch(f fan, i int) line {
	switch {
	case i == 0 && len(f.out) > 0:
		name := f.name(d.middle)
		lead := span{strings.Repeat("─", d.middle-name.width()+1), border}
		return slices.Concat(line{spaces(1)}, name, line{spaces(1), lead})
	case i == 0:
		return append(line{spaces(1)}, f.name(d.middle)...).fit(d.middle + 3)
	case i == 1 && f.branch.Kind != flow.Unknown:
		return text(" "+when(d.Measured, f.branch.RateWords()), dim).fit(d.middle + 3)
	}
	return line{spaces(d.middle + 3)}
}

func (d *diagram) subscriber(ends []end, i int) line {
	if i >= len(ends) {
		return nil
	}
	e := ends[i]
	word := span{when(d.worded, "  "+e.mark().String()), markSigns[e.mark()].ink}
	return slices.Concat(junction(i, len(ends), "├", "└"), d.wireOf(e), line{spaces(1)},
		e.name(d.right).fit(d.right), text(d.rate(e), strong).fitRight(rateWidth+1), line{word})
}

// rate leaves out that of a broken link, which is only what should have come.
func (d *diagram) rate(e end) string {
	switch {
	case e.Mark == flow.Broken:
		return "-"
	case !d.Measured, e.client.Unmeasured && e.Rate == 0:
		return "?"
	}
	return when(e.client.Unmeasured, "≥") + show.Number(e.Rate)
}

func junction(i, of int, between, last string) line {
	switch {
	case of == 1:
		return text("─", border)
	case i == 0:
		return text("┬", border)
	case i == of-1:
		return text(last, border)
	}
	return text(between, border)
}

// wireOf runs from the branch to the client, and is thick for its share of the highest rate.
func (d *diagram) wireOf(e end) line {
	thick, thin := "■", "─"
	if e.Inferred {
		thick, thin = "□", "╌"
	}
	if e.Mark == flow.Broken {
		before := (d.wire - 1) / 2
		return line{{strings.Repeat(thin, before), bad}, {"✗", bad}, spaces(d.wire - before - 1)}
	}
	n := 0
	if e.Rate > 0 {
		n = int(math.Round(e.Rate / d.most * float64(d.wire)))
	}
	return line{{strings.Repeat(thick, n), cmp.Or(markSigns[e.mark()].ink, accent)}, {strings.Repeat(thin, d.wire-n), border}}
}

// legend has only what the picture uses.
func (d *diagram) legend() (l line) {
	var ends []end
	for _, f := range d.fans {
		ends = slices.Concat(ends, f.in, f.out)
	}
	entry := func(sign span, words string, used bool) {
		if used {
			l = append(l, spaces(1), sign, span{words + " ", dim})
		}
	}
	entry(span{"■■ ", accent}, "rate", d.Measured)
	entry(span{"? ", strong}, "rate not measured", !d.Measured)
	entry(span{"□╌ ", accent}, "inferred", slices.ContainsFunc(ends, func(e end) bool { return e.Inferred }))
	entry(markSigns[flow.Unapproved], flow.Unapproved.String(), slices.ContainsFunc(ends, func(e end) bool { return e.mark() == flow.Unapproved }))
	entry(markSigns[flow.Broken], "broken: messages do not arrive", d.fans[0].worst() == flow.Broken)
	return l
}
