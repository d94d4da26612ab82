package tui

import (
	"strings"

	"mqttaudit/internal/model"
)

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

// outcomeMarks tell the outcomes apart without colour too.
var outcomeMarks = map[model.Outcome]span{model.Clear: {"✓ ", good}, model.Findings: {"● ", bad}, model.Incomplete: {"? ", warn}}

func verdict(r *model.Result) span {
	mark := outcomeMarks[r.Outcome]
	return span{mark.text + r.Verdict(), mark.ink}
}
