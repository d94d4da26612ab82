package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"mqttaudit/internal/flow"
	"mqttaudit/internal/model"
)

// flowPane is the picture of who publishes to which branch, and who is sent it.
type flowPane struct {
	scroll
	picture *flow.Picture // nil until it is worked out
	rows    int           // of each of its columns, at most

	result  *model.Result // that the picture is of, or is being made of
	due     time.Time     // of the next, by the results' clock
	resized bool
	busy    bool
}

func (p *flowPane) tab(*model.Result) (name, count string) { return "Flow", "" }
func (p *flowPane) inspect() *page                         { return nil }

// The picture has no search, as a name may be folded into a row of many.
func (p *flowPane) search() string   { return "" }
func (p *flowPane) setSearch(string) {}

// resize folds the picture less on a taller terminal. A client takes a line under each of its branches.
func (p *flowPane) resize(height int) {
	const fewest, most = 8, 12
	if rows := min(max(height/4, fewest), most); rows != p.rows {
		p.rows = rows
		p.resized = true
	}
}

func (p *flowPane) sync(r *model.Result) tea.Cmd {
	resting := p.picture != nil && r.End.Before(p.due)
	if p.busy || !p.resized && (r == p.result || resting) {
		return nil
	}
	p.result = r
	p.resized = false
	p.busy = true
	rows := p.rows
	return func() tea.Msg {
		start := time.Now()
		picture := flow.Of(r, rows)
		rest := min(time.Since(start)*restFactor, maxRest)
		return doneMsg(func() {
			p.picture = picture
			p.due = r.End.Add(rest)
			p.busy = false
		})
	}
}

func (p *flowPane) release(current *model.Result) {
	if p.result != current {
		p.result = nil
		p.picture = nil
	}
}

func (p *flowPane) draw(t *theme, width, height int) string {
	if p.picture == nil || p.picture.Empty() {
		p.view.SetContent("")
		return t.paint(width, p.nothing().preview(width, height)...)
	}
	d := newDiagram(p.picture, width)
	lines := append(d.lines(height-2), p.caveats().wrap(width)...)
	p.view.SetContent(t.paint(width, lines...))
	if height < minList {
		return p.frame(width, height)
	}
	return stack(t.paint(width, d.heads()), p.frame(width, height-2), t.paint(width, d.legend()))
}

func (p *flowPane) nothing() (d doc) {
	d.say("", plain)
	if p.picture == nil {
		d.say("Loading…", dim)
		return d
	}
	d.say("No publisher or subscriber is in sight, so there is nothing to draw.", plain)
	return append(d, p.caveats()...)
}

func (p *flowPane) caveats() (d doc) {
	sentences := p.picture.Caveats()
	for i, sentence := range sentences {
		if i == 0 {
			d.say("", plain)
		}
		d.say(sentence, dim)
	}
	return d
}
