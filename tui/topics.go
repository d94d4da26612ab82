package tui

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/rates"
)

const (
	// restFactor times its cost is the wait before the tree is totalled again,
	// which holds it to 2% of a core until the wait reaches maxRest.
	restFactor = 50
	maxRest    = 30 * time.Second
)

// topicsPane is the topic tree. Its figures come from Options.Tree, not the Result.
type topicsPane struct {
	list[topicRow]
	tree func(rates.TreeQuery) *rates.Branch
	outline
	root *rates.Branch
	// shown is the window of the rows, which lags behind the one asked for.
	shown   rates.Window
	parties partyFinder
	height  int // of the pane, when it was last drawn

	result   *model.Result
	edition  int       // counts the results
	totalled int       // the edition at the last call of tree
	due      time.Time // of the next, by the results' clock
	changed  bool      // the outline did, so the next is due now
	busy     bool
}

func newTopics(tree func(rates.TreeQuery) *rates.Branch) *topicsPane {
	type row = topicRow
	p := &topicsPane{tree: tree}
	p.chosen = map[string]bool{}
	p.orders = []order[rates.Branch]{
		{"messages", func(a, b *rates.Branch) int { return cmp.Compare(b.Messages, a.Messages) }},
		{"rate", func(a, b *rates.Branch) int { return cmp.Compare(b.Rate, a.Rate) }},
		{"bytes", func(a, b *rates.Branch) int { return cmp.Compare(b.ByteRate, a.ByteRate) }},
		{"topics", func(a, b *rates.Branch) int { return cmp.Compare(b.Topics, a.Topics) }},
		{"name", func(a, b *rates.Branch) int { return cmp.Compare(a.Level, b.Level) }},
	}
	p.columns = []column[row]{
		{title: "TOPIC", width: 16, grow: 4, cell: p.treeCell},
		{title: "TOPICS", width: 9, from: 56, right: true, cell: func(b *row, _ int) line {
			return text(when(b.Parent || b.Rest, show.Count(b.Topics)), dim)
		}},
		{title: "MSG/S", width: 7, right: true, cell: func(b *row, _ int) line { return text(show.Number(b.Rate), strong) }},
		{title: "SHARE", width: 6, grow: 1, from: 110, cell: func(b *row, w int) line { return text(bar(b.Rate/p.root.Rate, w), accent) }},
		{title: "PAYLOAD", width: 9, from: 96, right: true, cell: func(b *row, _ int) line { return text(show.Bytes(b.ByteRate)+"/s", plain) }},
		{title: "MESSAGES", width: 11, from: 132, right: true, cell: func(b *row, _ int) line { return text(show.Count(b.Messages), plain) }},
		{title: "FROM", width: 12, grow: 2, from: 76, cell: func(b *row, w int) line {
			parties, _ := p.parties.of(b)
			return parties.from.cell(w)
		}},
		{title: "TO", width: 12, grow: 2, from: 76, cell: func(b *row, w int) line {
			parties, _ := p.parties.of(b)
			return parties.to.cell(w)
		}},
		{title: "TREND", width: 10, grow: 2, from: 44, right: true, cell: func(b *row, w int) line { return text(sparkline(b.Recent, w), good) }},
	}
	p.id = func(b *row) rowID { return rowID{filter: b.Path} }
	p.detail = p.describe
	p.detailLines = 7
	p.empty = p.noTopics
	return p
}

func (p *topicsPane) tab(r *model.Result) (name, count string) {
	return "Topics", show.Count(r.Totals.Topics)
}

func (p *topicsPane) status() string {
	return join("window "+p.window.String()+when(p.shown != p.window, "…"), p.label(), p.position())
}

func (p *topicsPane) nextSort() {
	p.next()
	p.changed = true
}

func (p *topicsPane) reverseSort() {
	p.reversed = !p.reversed
	p.changed = true
}

func (p *topicsPane) nextWindow() {
	p.window = (p.window + 1) % (rates.WholeRun + 1)
	p.changed = true
}

// setSearch lets the tree open by itself again, down to the matches.
func (p *topicsPane) setSearch(text string) {
	maps.DeleteFunc(p.chosen, func(_ string, open bool) bool { return !open })
	p.needle = text
	p.depth = 0
	p.settled = false
	p.changed = true
	p.rewind()
}

func (p *topicsPane) draw(t *theme, width, height int) string {
	p.height = height
	return p.list.draw(t, width, height)
}

func (p *topicsPane) sync(r *model.Result) tea.Cmd {
	if r != p.result {
		p.result = r
		p.edition++
	}
	if cmd := p.syncTree(r); p.busy {
		return cmd
	}
	// Whichever way the list scrolls to the selection, these are all that can show.
	near := p.rows[max(p.cursor-p.height, 0):min(p.cursor+p.height+1, len(p.rows))]
	return p.parties.sync(r, p.totalled, near)
}

// release keeps the rows, which take long to total and hold no result.
func (p *topicsPane) release(current *model.Result) {
	if p.result != current {
		p.result = nil
		p.parties.dropLinks()
	}
}

func (p *topicsPane) syncTree(r *model.Result) tea.Cmd {
	if p.busy || !p.changed && (p.edition == p.totalled || r.End.Before(p.due)) {
		return nil
	}
	p.totalled = p.edition
	p.changed = false
	if p.tree == nil {
		p.setRows(nil)
		return nil
	}
	p.busy = true
	o, needle := p.outline, p.needle
	o.chosen = maps.Clone(o.chosen)
	return func() tea.Msg {
		root, rows, cost := o.total(p.tree, needle)
		return doneMsg(func() {
			p.busy = false
			p.due = r.End.Add(min((cost+p.parties.cost)*restFactor, maxRest))
			if !p.changed { // or it would undo what the user did meanwhile
				p.root = root
				p.shown = o.window
				p.depth = o.depth
				p.settled = o.settled
				p.setRows(rows)
			}
		})
	}
}

func (p *topicsPane) toggle() {
	if b := p.selection(); b != nil && b.Parent {
		p.setOpen(b, !p.isOpen(b.Path))
	}
}

// expand opens the selected branch, or steps into it.
func (p *topicsPane) expand() {
	switch b := p.selection(); {
	case b == nil || !b.Parent:
	case p.isOpen(b.Path):
		p.move(1)
	default:
		p.setOpen(b, true)
	}
}

// collapse closes the selected branch, or steps out to its parent.
func (p *topicsPane) collapse() {
	switch b := p.selection(); {
	case b == nil:
	case b.Parent && p.isOpen(b.Path):
		p.setOpen(b, false)
	default:
		for b.depth > 0 && p.selection().depth >= b.depth {
			p.move(-1)
		}
	}
}

// setOpen hides the rows below at once; new ones have to wait for the tree.
func (p *topicsPane) setOpen(b *topicRow, open bool) {
	p.chosen[b.Path] = open
	p.settled = true
	p.pinned = true
	p.changed = true
	end := p.cursor + 1
	for end < len(p.rows) && p.rows[end].depth > b.depth {
		end++
	}
	p.rows = slices.Delete(p.rows, p.cursor+1, end)
}

func (p *topicsPane) treeCell(b *topicRow, width int) line {
	guide := b.guide
	if over := 2*b.depth - width/2; over > 0 {
		guide = "…" + string([]rune(guide)[over:])
	}
	mark := span{"  ", plain}
	name := span{b.Level, plain}
	switch {
	case b.Rest:
		name = span{"(all the others)", dim}
	case b.Level == "":
		name = span{"(empty)", dim}
	}
	switch {
	case b.Parent && p.isOpen(b.Path):
		mark = span{"▾ ", accent}
	case b.Parent:
		mark = span{"▸ ", accent}
	case b.depth > 0:
		mark = span{"─ ", border}
	}
	return line{{guide, border}, mark, name}
}

func (p *topicsPane) describe(b *topicRow) (title string, d doc) {
	whole := "measured traffic"
	if p.needle != "" {
		whole = "the matches"
	}
	share := ""
	if p.root.Rate > 0 {
		share = show.Percent(b.Rate/p.root.Rate) + " of " + whole
	}
	d.field("Rate, "+p.shown.String(), join(show.Rate(b.Rate), show.Bytes(b.ByteRate)+"/s", share), strong)
	d.field("Whole run", join(show.Plural(b.Messages, "message"), show.Bytes(float64(b.PayloadBytes))+" payload",
		show.Bytes(float64(b.WireBytes))+" on the wire"), plain)
	var levels []string
	for qos := range 3 {
		if b.QoS.Has(qos) {
			levels = append(levels, strconv.Itoa(qos))
		}
	}
	d.field("Published", join("on "+show.Plural(b.Topics, "topic"), "QoS "+cmp.Or(strings.Join(levels, ", "), "not sampled")), plain)
	p.parties.describe(&d, b)
	return b.filter(), d
}

func (p *topicsPane) noTopics() (d doc) {
	if len(p.result.Measured()) == 0 {
		d.say("No traffic is being measured.", warn)
	} else {
		d.say("No live message has arrived yet. Retained messages are not counted.", plain)
	}
	d.branches(p.result)
	return d
}
