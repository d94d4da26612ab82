package tui

import (
	"image"
	"slices"

	"mqttaudit/internal/show"
)

const (
	// wideFrom is the width from which the detail stands beside the list.
	wideFrom = 140
	// minList is the fewest lines that a list keeps before the detail gets any.
	minList = 5
	gutter  = 2
)

// column is one column of a list of T.
type column[T any] struct {
	title string
	width int // the least
	grow  int // its share of the spare width
	from  int // the list width from which it shows
	below int // if set, the list width from which it no longer does
	right bool
	// shows, if set, is asked of the first row whether the column has a use.
	shows func(row *T) bool
	cell  func(row *T, width int) line
}

// rowID is the same for rows of different results that stand for one thing.
type rowID struct {
	client, filter, rule string
	isCheck              bool
}

// list draws rows and the detail of the selected one. It formats only the rows
// that show.
type list[T any] struct {
	columns []column[T]
	id      func(row *T) rowID
	dimmed  func(row *T) bool // optional
	detail  func(row *T) (title string, d doc)
	// detailLines is the height of the detail when it is below the list.
	detailLines int
	// stacked keeps the detail below on any terminal, where its lines can be copied.
	stacked bool
	empty   func() doc

	rows        []*T
	loaded      bool
	cursor, top int
	area        image.Rectangle // of the rows, when they were last drawn
	// pinned is set once the user has chosen a row. Until then the first is selected.
	pinned     bool
	selectedID rowID // the selection, when the rows were last dropped
	needle     string
}

func (l *list[T]) selection() *T {
	if len(l.rows) == 0 {
		return nil
	}
	return l.rows[l.cursor]
}

func (l *list[T]) move(rows int) {
	if !l.loaded {
		return
	}
	l.cursor = max(min(l.cursor+rows, len(l.rows)-1), 0)
	l.pinned = true
}

// wheel scrolls the rows, and the selection with them. If they all show, it moves the selection by one.
func (l *list[T]) wheel(notches int) {
	if len(l.rows) > l.area.Dy() {
		notches *= wheelRows
		l.top += notches
	}
	l.move(notches)
}

func (l *list[T]) click(x, y int) {
	row := l.top + y - l.area.Min.Y
	if image.Pt(x, y).In(l.area) && row < len(l.rows) {
		l.move(row - l.cursor)
	}
}

// rewind returns to the first row, for a new order or search.
func (l *list[T]) rewind() {
	l.cursor = 0
	l.pinned = false
}

// dropRows remembers only which was selected.
func (l *list[T]) dropRows() {
	if row := l.selection(); row != nil {
		l.selectedID = l.id(row)
	}
	l.rows = nil
	l.loaded = false
}

// setRows keeps the selection on the same thing, at the same height on screen.
func (l *list[T]) setRows(rows []*T) {
	l.dropRows()
	isSelected := func(row *T) bool { return l.id(row) == l.selectedID }
	moved := l.cursor >= len(rows) || !isSelected(rows[l.cursor])
	if l.pinned && moved {
		if i := slices.IndexFunc(rows, isSelected); i >= 0 {
			l.top += i - l.cursor
			l.cursor = i
		}
	}
	l.rows = rows
	l.loaded = true
	l.cursor = max(min(l.cursor, len(rows)-1), 0)
}

func (l *list[T]) search() string { return l.needle }

func (l *list[T]) position() string {
	return when(len(l.rows) > 0, show.Count(l.cursor+1)+"/"+show.Count(len(l.rows)))
}

// inspect follows the selected row, and keeps its last state if it goes.
func (l *list[T]) inspect() *page {
	row := l.selection()
	if row == nil {
		return &page{content: l.nothing}
	}
	l.pinned = true
	title, d := l.detail(row)
	return &page{title: title, content: func() doc {
		if now := l.selection(); now == nil || l.id(row) != l.id(now) {
			return append(doc{{span: span{"No longer listed. This is how it was last seen.", warn}}}, d...)
		}
		_, d = l.detail(l.selection())
		return d
	}}
}

func (l *list[T]) nothing() (d doc) {
	d.say("", plain)
	switch {
	case !l.loaded:
		d.say("Loading…", dim)
	case l.needle != "":
		d.say(`Nothing matches "`+l.needle+`". Press esc to clear the search.`, plain)
	default:
		d = append(d, l.empty()...)
	}
	return d
}

func (l *list[T]) draw(t *theme, width, height int) string {
	if len(l.rows) == 0 {
		l.area = image.Rectangle{}
		return t.paint(width, l.nothing().preview(width, height)...)
	}
	title, d := l.detail(l.selection())
	if width >= wideFrom && !l.stacked {
		side := min(width/3, 80)
		left := width - side - 1
		d = append(doc{{span: span{title, heading}}, {}}, d...)
		return t.beside(t.paint(left, l.drawRows(left, height)...), t.paint(side, d.preview(side, height)...), height)
	}
	if height < minList+3 {
		return t.paint(width, l.drawRows(width, height)...)
	}
	lower := l.detailLines
	if l.stacked {
		lower = max(lower, height/2)
	}
	upper := max(min(len(l.rows)+2, height-1-lower), minList)
	return stack(
		tall(upper, t.paint(width, l.drawRows(width, upper)...)),
		t.paint(width, divider(text(title, heading), "", width)),
		t.paint(width, d.preview(width, height-upper-1)...))
}

func (l *list[T]) drawRows(width, height int) (lines []line) {
	columns := l.layout(width)
	if height > 3 {
		lines = append(lines, cells(columns, func(c *column[T]) line { return text(c.title, dim) }))
		height--
	}
	l.top = max(min(l.top, l.cursor, len(l.rows)-height), l.cursor-height+1, 0)
	l.area = image.Rect(0, len(lines), width, len(lines)+height)
	for i := l.top; i < min(l.top+height, len(l.rows)); i++ {
		row := l.rows[i]
		out := cells(columns, func(c *column[T]) line { return c.cell(row, c.width) })
		if l.dimmed != nil && l.dimmed(row) {
			for s := range out {
				out[s].ink = dim
			}
		}
		if i == l.cursor {
			out[0] = span{"›", heading}
			out = out.fit(width)
			for s := range out {
				out[s].ink |= selected
			}
		}
		lines = append(lines, out)
	}
	return lines
}

func cells[T any](columns []column[T], cell func(*column[T]) line) line {
	out := append(make(line, 0, 4*len(columns)), spaces(1))
	for i := range columns {
		c := &columns[i]
		if i > 0 {
			out = append(out, spaces(gutter))
		}
		if c.right {
			out = append(out, cell(c).fitRight(c.width)...)
		} else {
			out = append(out, cell(c).fit(c.width)...)
		}
	}
	return out
}

// layout picks the columns for a width, and shares out what is left.
func (l *list[T]) layout(width int) (columns []column[T]) {
	spare := width
	shares := 0 // the last gutter pays for the two margins
	for _, c := range l.columns {
		if width >= c.from && (c.below == 0 || width < c.below) && (c.shows == nil || c.shows(l.rows[0])) {
			columns = append(columns, c)
			spare = spare - c.width - gutter
			shares += c.grow
		}
	}
	for i := range columns {
		if c := &columns[i]; c.grow > 0 {
			extra := spare * c.grow / shares
			c.width = max(c.width+extra, 1)
			spare -= extra
			shares -= c.grow
		}
	}
	return columns
}
