package tui

import (
	"cmp"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// findingRow is a finding or, if check is set, a check that is incomplete.
type findingRow struct {
	*model.Finding
	check *model.Check
}

func newFindings() *table[findingRow] {
	type row = findingRow
	t := &table[row]{
		name:   "Findings",
		count:  func(r *model.Result) int { return len(r.Findings) },
		source: findingRows,
		matches: func(f *row, needle string) bool {
			return anyContains(needle, f.Rule, f.Client, f.Filter, f.Message, f.level().text)
		},
		last: func(f *row) bool { return f.check != nil },
	}
	t.orders = []order[row]{
		{"severity", nil},
		{"rule", func(a, b *row) int { return cmp.Compare(a.Rule, b.Rule) }},
		{"client", func(a, b *row) int { return cmp.Compare(a.Client, b.Client) }},
	}
	t.columns = []column[row]{
		{title: "SEVERITY", width: 9, cell: func(f *row, _ int) line { return line{f.level()} }},
		{title: "RULE", width: 19, from: 60, cell: func(f *row, _ int) line { return text(f.Rule, accent) }},
		{title: "FINDING", width: 7, grow: 1, cell: func(f *row, _ int) line { return text(f.Message, plain) }},
	}
	t.id = func(f *row) rowID {
		return rowID{client: f.Client, filter: f.Filter, rule: f.Rule, isCheck: f.check != nil}
	}
	t.detail = findingDetail
	t.detailLines = 9
	t.empty = func() doc { return noFindings(t.result) }
	return t
}

// findingRows is empty without findings, because noFindings has room for whole reasons.
func findingRows(r *model.Result) []findingRow {
	rows := make([]findingRow, len(r.Findings), len(r.Findings)+len(r.Checks))
	for i := range r.Findings {
		rows[i].Finding = &r.Findings[i]
	}
	for i, c := range r.Checks {
		if len(r.Findings) > 0 && c.Core && !c.Complete {
			rows = append(rows, findingRow{&model.Finding{Rule: c.Rule, Message: c.Reason}, &r.Checks[i]})
		}
	}
	return rows
}

func (f *findingRow) level() span {
	switch {
	case f.check == nil:
		return span{[]string{"", "· ", "▲ ", "● "}[f.Severity] + f.Severity.String(), severityInk(f.Severity)}
	case f.check.Status == model.NotChecked:
		return span{"? not run", warn}
	}
	return span{"? partial", warn}
}

func severityInk(s model.Severity) ink { return []ink{dim, accent, warn, bad}[s] }

func findingDetail(f *findingRow) (title string, d doc) {
	if f.check != nil {
		d.say("This check is incomplete, so there may be faults that it did not find.", warn)
		d.field("Status", string(f.check.Status), plain)
		d.field("Reason", f.check.Reason, plain)
		return f.Rule, d
	}
	d.say(f.Message, strong)
	d.field("Fix", f.Fix, good)
	d.list("Evidence", f.Evidence, plain)
	d.field("Client", f.Client, plain)
	d.field("Filter", f.Filter, plain)
	return join(f.Rule, f.Severity.String()), d
}

func noFindings(r *model.Result) (d doc) {
	d.say(r.Verdict()+"."+when(r.Outcome == model.Incomplete, " This is not an all-clear."), outcomeMarks[r.Outcome].ink)
	d.checks(r)
	return d
}

// checks lists the incomplete ones first.
func (d *doc) checks(r *model.Result) {
	if len(r.Checks) > 0 {
		d.section("Checks")
	}
	if len(r.IncompleteChecks()) > 0 {
		d.say(model.SeeDoctor, plain)
	}
	for _, complete := range []bool{false, true} {
		for _, c := range r.Checks {
			if c.Complete != complete {
				continue
			}
			status := span{strings.ReplaceAll(string(c.Status), "-", " "), warn}
			switch c.Status {
			case model.Pass:
				status.ink = good
			case model.Fail:
				status = span{status.text + when(!c.Complete, ", and incomplete"), bad}
			}
			*d = append(*d, entry{span{c.Rule, strong}, status})
			d.field(" ", c.Reason, plain)
		}
	}
}

// relatedLimit keeps a detail short when a client has thousands of anything.
const relatedLimit = 50

// findings adds those that the filter picks.
func (d *doc) findings(r *model.Result, pick func(*model.Finding) bool) {
	n := 0
	for i := range r.Findings {
		if f := &r.Findings[i]; pick(f) {
			n++
			if n <= relatedLimit {
				*d = append(*d, entry{span{f.Severity.String(), severityInk(f.Severity)}, span{f.Message, plain}})
			}
		}
	}
	d.more(n)
}

func (d *doc) more(total int) {
	d.field(" ", when(total > relatedLimit, "and "+show.Count(total-relatedLimit)+" more"), dim)
}

// outcomeMarks tell the outcomes apart without colour too.
var outcomeMarks = map[model.Outcome]span{model.Clear: {"✓ ", good}, model.Findings: {"● ", bad}, model.Incomplete: {"? ", warn}}

func verdict(r *model.Result) span {
	mark := outcomeMarks[r.Outcome]
	return span{mark.text + r.Verdict(), mark.ink}
}
