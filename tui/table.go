package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// inlineRows is the size of result that Update arranges itself, in about a
// millisecond. Sorting 100,000 rows takes longer than a key may.
const inlineRows = 2000

// order is one way to sort. A nil compare keeps the rows as they come.
type order[T any] struct {
	name    string
	compare func(a, b *T) int
}

// sorting is the user's choice among orders.
type sorting[T any] struct {
	orders   []order[T]
	by       int
	reversed bool
}

func (s *sorting[T]) next() {
	s.by = (s.by + 1) % len(s.orders)
	s.reversed = false
}

func (s sorting[T]) sort(rows []*T) {
	if compare := s.orders[s.by].compare; compare != nil {
		slices.SortStableFunc(rows, compare)
	}
	if s.reversed {
		slices.Reverse(rows)
	}
}

func (s sorting[T]) label() string {
	return "by " + s.orders[s.by].name + when(s.reversed, ", reversed")
}

// table is a pane that lists one part of a Result. The functions here and the
// orders may run outside Update, so they read only their arguments.
type table[T any] struct {
	list[T]
	sorting[T]
	name    string
	count   func(r *model.Result) int
	source  func(r *model.Result) []T
	matches func(row *T, needle string) bool
	last    func(row *T) bool    // rows that come last in any order
	load    func(row *T) float64 // optional: the figure that bars are drawn of

	result   *model.Result // that the rows are from
	heaviest float64       // the load of a full bar
	changed  bool          // the search or the sort did
	busy     bool
}

func (t *table[T]) tab(r *model.Result) (name, count string) { return t.name, show.Count(t.count(r)) }

func (t *table[T]) status() string { return when(len(t.rows) > 0, join(t.label(), t.position())) }

func (t *table[T]) setSearch(text string) {
	t.needle = text
	t.restart()
}

func (t *table[T]) nextSort() {
	t.next()
	t.restart()
}

func (t *table[T]) reverseSort() {
	t.reversed = !t.reversed
	t.restart()
}

func (t *table[T]) restart() {
	t.changed = true
	t.rewind()
}

func (t *table[T]) sync(r *model.Result) tea.Cmd {
	if t.busy || r == t.result && !t.changed {
		return nil
	}
	t.busy = true
	t.changed = false
	needle := strings.ToLower(t.needle)
	by := t.sorting
	arrange := func() doneMsg {
		rows, heaviest := t.arrange(r, needle, by)
		return func() {
			t.result = r
			t.heaviest = heaviest
			t.busy = false
			t.setRows(rows)
		}
	}
	if len(r.Findings)+len(r.Subscriptions)+len(r.Clients) > inlineRows {
		return func() tea.Msg { return arrange() }
	}
	apply := arrange()
	apply()
	return nil
}

func (t *table[T]) release(current *model.Result) {
	if t.result != current {
		t.result = nil
		t.dropRows()
	}
}

func (t *table[T]) arrange(r *model.Result, needle string, by sorting[T]) (rows []*T, heaviest float64) {
	all := t.source(r)
	rows = make([]*T, 0, len(all))
	var last []*T
	for i := range all {
		row := &all[i]
		if t.load != nil {
			heaviest = max(heaviest, t.load(row))
		}
		switch {
		case needle != "" && !t.matches(row, needle):
		case t.last(row):
			last = append(last, row)
		default:
			rows = append(rows, row)
		}
	}
	by.sort(rows)
	by.sort(last)
	return append(rows, last...), heaviest
}

// loadColumn draws each row's load against the heaviest.
func (t *table[T]) loadColumn(from int) column[T] {
	return column[T]{title: "LOAD", width: 6, grow: 1, from: from, cell: func(row *T, width int) line {
		return text(bar(t.load(row)/t.heaviest, width), accent)
	}}
}

// anyContains reports whether any field contains the needle, which is in lower case.
func anyContains(needle string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(f string) bool { return strings.Contains(strings.ToLower(f), needle) })
}
