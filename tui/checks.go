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

// checks lists first those that an all-clear depends on.
func (d *doc) checks(r *model.Result) {
	var core, further []model.Check
	for _, complete := range []bool{false, true} {
		for _, c := range r.Checks {
			switch {
			case c.Complete != complete:
			case c.Core:
				core = append(core, c)
			default:
				further = append(further, c)
			}
		}
	}
	d.checkList("Core checks", core, warn)
	if len(r.IncompleteChecks()) > 0 {
		d.say(model.SeeDoctor, plain)
	}
	d.checkList("Further checks", further, dim)
}

func (d *doc) checkList(title string, checks []model.Check, incomplete ink) {
	if len(checks) > 0 {
		d.section(title)
	}
	for _, c := range checks {
		status := span{strings.ReplaceAll(string(c.Status), "-", " "), incomplete}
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

// outcomeMarks tell the outcomes apart without colour too.
var outcomeMarks = map[model.Outcome]span{model.Clear: {"✓ ", good}, model.Findings: {"● ", bad}, model.Incomplete: {"? ", warn}}

func verdict(r *model.Result) span {
	mark := outcomeMarks[r.Outcome]
	return span{mark.text + r.Verdict(), mark.ink}
}
