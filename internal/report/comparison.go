package report

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// comparedRow is a figure before and after.
type comparedRow struct{ what, before, after string }

// comparedRows leaves out what neither side knows.
func comparedRows(c *model.Comparison) (rows []comparedRow) {
	const notKnown = "unknown"
	number := func(x *float64) string {
		if x == nil {
			return notKnown
		}
		return show.Number(*x)
	}
	count := func(n *int64) string {
		if n == nil {
			return notKnown
		}
		return show.Count(*n)
	}
	add := func(what string, of func(model.Figures) string) {
		if row := (comparedRow{what, of(c.Before), of(c.After)}); row.before != notKnown || row.after != notKnown {
			rows = append(rows, row)
		}
	}
	add("Published, msg/s", func(f model.Figures) string { return number(f.Rate) })
	add("Sent to subscribers, msg/s", func(f model.Figures) string {
		return when(!f.Complete && f.SentRate != nil, "≥") + number(f.SentRate)
	})
	add("Copies of each message", func(f model.Figures) string { return number(f.FanOut) })
	add("Connected clients in sight", func(f model.Figures) string { return show.Count(f.Connected) })
	add("Subscriptions", func(f model.Figures) string { return when(!f.Complete, "≥") + show.Count(f.Subscriptions) })
	add("Messages stored in the broker", func(f model.Figures) string { return count(f.Stored) })
	add("Messages dropped", func(f model.Figures) string { return count(f.Dropped) })
	add("Errors", func(f model.Figures) string { return show.Count(f.Errors) })
	add("Warnings", func(f model.Figures) string { return show.Count(f.Warnings) })
	return rows
}

func differenceWords(d model.Difference) string {
	return d.Change + ": " + d.Client + " on " + d.Filter + "; " + d.Detail
}

func comparisonText(p *Printer, c *model.Comparison) {
	if c == nil {
		return
	}
	p.Heading("Against the baseline of " + show.Time(c.Before.At))
	var rows [][]string
	for _, row := range comparedRows(c) {
		rows = append(rows, []string{row.what, row.before, row.after})
	}
	p.Table([]string{"", ">before", ">after"}, rows)
	shown := c.Changes[:min(len(c.Changes), checklistExamples)]
	for _, d := range shown {
		p.Para(Plain, "  ", "%s", differenceWords(d))
	}
	if more := len(c.Changes) - len(shown) + c.MoreChanges; more > 0 {
		p.Para(Faint, "  ", "and %s; -o handover.html lists them", show.Plural(more, "more change"))
	}
	for _, note := range c.Notes {
		p.Para(Faint, "  ", "%s", note)
	}
}

func (h *handover) comparison() {
	c := h.Baseline
	if c == nil {
		return
	}
	figures := &Table{Columns: []string{"Figure", ">Before", ">After"}}
	for _, row := range comparedRows(c) {
		figures.Add(Words(row.what), Words(row.before), Words(row.after))
	}
	changes := &Table{
		Columns: []string{"=Change", "Client", "Filter", "Detail"},
		Empty:   "No wildcard in sight is new, gone or changed.", Rest: "`mqttaudit review` of the two results lists them all.",
	}
	for _, d := range c.Changes {
		changes.Add(Words(d.Change), Name(d.Client), Name(d.Filter), Words(d.Detail))
	}
	changes.total += c.MoreChanges
	blocks := []Block{Paragraph{Text: "The baseline is the audit of " + h.moment(c.Before.At) + "."}, figures, changes}
	for _, note := range c.Notes {
		blocks = append(blocks, Paragraph{Text: note, Advice: true})
	}
	h.doc.Add("Before and after", blocks...)
}

func (h *handover) beforeAndAfter() Entry {
	e := Entry{Status: notTested, Title: "Before and after a new subscriber", Text: "There is no earlier audit to compare with.",
		Action: "Save an audit with `-o before.json`, add the subscriber, and audit again with `--baseline before.json`."}
	c := h.Baseline
	if c == nil {
		return e
	}
	e.Status = measured
	e.Text = "Compared with the audit of " + h.moment(c.Before.At) + " (see Before and after)."
	if !c.Like {
		e.Status = inPart
		e.Action = "Measure the same branches of the same broker both times, with every subscription in sight."
	}
	for _, d := range c.Changes {
		e.Points = append(e.Points, differenceWords(d))
	}
	return e
}
