package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mqttaudit/rates"
)

// The tree opens by itself, a level at a time, while it stays within autoRows.
// A tree of fewRows says too little, so it opens whatever comes of that.
const (
	autoRows  = 48
	fewRows   = 3
	autoDepth = 8
)

// outline is which part of the topic tree shows, and how.
type outline struct {
	sorting[rates.Branch]
	window  rates.Window
	depth   int             // how many levels are open by themselves
	settled bool            // depth grows no more
	chosen  map[string]bool // what the user opened or closed
}

type topicRow struct {
	*rates.Branch
	depth int
	guide string // two cells for each level above
}

// filter matches all of the row's topics.
func (r *topicRow) filter() string { return r.Path + when(r.Parent || r.Rest, "/#") }

func (o *outline) isOpen(path string) bool {
	if open, ok := o.chosen[path]; ok {
		return open
	}
	return strings.Count(path, "/") < o.depth
}

// total calls tree, more than once while it is finding the depth, and returns
// what one call costs.
func (o *outline) total(tree func(rates.TreeQuery) *rates.Branch, needle string) (root *rates.Branch, rows []*topicRow, cost time.Duration) {
	load := func() (*rates.Branch, []*topicRow) {
		start := time.Now()
		root := cmp.Or(tree(rates.TreeQuery{Open: o.isOpen, Contains: needle, Window: o.window}), &rates.Branch{})
		rows := o.flatten(nil, root, 0, "")
		cost = time.Since(start)
		return root, rows
	}
	closed := func(b *topicRow) bool { return b.Parent && b.Children == nil }
	root, rows = load()
	for !o.settled && o.depth < autoDepth && len(rows) < autoRows && slices.ContainsFunc(rows, closed) {
		o.depth++
		deeper, more := load()
		if len(more) <= autoRows || len(rows) <= fewRows {
			root = deeper
			rows = more
		} else {
			o.depth--
			o.settled = true
		}
	}
	return root, rows, cost
}

func (o *outline) flatten(rows []*topicRow, parent *rates.Branch, depth int, indent string) []*topicRow {
	children := slices.Clone(parent.Children)
	slices.SortFunc(children, func(a, b *rates.Branch) int { return cmp.Compare(a.Level, b.Level) })
	o.sort(children)
	for i, b := range children {
		guide, below := "├─", "│ "
		switch {
		case depth == 0:
			guide, below = "", ""
		case i == len(children)-1:
			guide = "└─"
			below = "  "
		}
		rows = append(rows, &topicRow{b, depth, indent + guide})
		if b.Children != nil {
			rows = o.flatten(rows, b, depth+1, indent+below)
		}
	}
	return rows
}
