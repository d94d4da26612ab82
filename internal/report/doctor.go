package report

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/doctor"
	"mqttaudit/internal/show"
)

// Doctor is the formats of doctor's report.
var Doctor = Formats[*doctor.Report]{Text(doctorText), JSON[*doctor.Report]()}

func doctorText(p *Printer, r *doctor.Report) {
	p.Para(Bold, "", "%s", strings.TrimSpace("Evidence  "+r.Broker))
	for _, source := range r.Sources {
		p.Labelled(Good, "  have  ", Plain, source)
	}
	for _, g := range r.Gaps {
		p.Labelled(Warn, "  gap   ", Plain, g.String())
	}
	p.Para(Plain, "  ", "%s", r.Summary)

	p.Heading("Core checks")
	given := map[string]string{}
	for _, c := range r.Checks {
		tone, state, lacks := Good, "complete", ""
		switch {
		case c.CoreOff:
			tone, state = Faint, "off"
		case c.Complete:
		case given[c.Reason] != "":
			tone, state, lacks = Warn, "lacks", "As for "+given[c.Reason]+"."
		default:
			tone, state, lacks = Warn, "lacks", firstSentence(c.Reason)
			given[c.Reason] = c.Rule
		}
		p.Labelled(tone, fmt.Sprintf("  %-9s%-17s", state, c.Rule), Plain, lacks)
	}
	if r.Step == nil {
		p.Blank()
		p.Para(Good, "", "The evidence is complete: an audit can give the all-clear.")
		return
	}
	stepsText(p, r.Steps())
}

// firstSentence is a reason without its remedy.
func firstSentence(text string) string {
	first, _, _ := strings.Cut(text, ". ")
	return strings.TrimSuffix(first, ".") + "."
}

// stepsText gives the reload once, after the last step that needs it.
func stepsText(p *Printer, steps []*doctor.Step) {
	for i, s := range steps {
		if len(steps) == 1 {
			p.Heading("Next step")
		} else {
			p.Heading(fmt.Sprintf("Step %d of %d", i+1, len(steps)))
		}
		p.Para(Plain, "  ", "%s", s.Do)
		if s.Lines != nil {
			p.Para(Plain, "  ", "Add this to the end of %s, which the broker's user must be able to read:", s.File)
			p.Blank()
			for _, line := range s.Lines { // not indented or wrapped, so that it can be pasted
				p.line(show.Text(line))
			}
			p.Blank()
		}
		if s.Reload && !slices.ContainsFunc(steps[i+1:], func(later *doctor.Step) bool { return later.Reload }) {
			p.Labelled(Faint, "  Reload  ", Plain, "`systemctl reload mosquitto`, or SIGHUP. Clients stay connected.")
		}
		if s.Cost != "" {
			p.Labelled(Faint, "  Cost    ", Plain, s.Cost)
		}
	}
	p.Labelled(Faint, "  Then    ", Plain, "Audit again. If that is still incomplete, run `mqttaudit doctor` again.")
}
