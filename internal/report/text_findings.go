package report

import (
	"cmp"
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// textFindingsPerRule is how many the full form lists; JSON has them all.
const textFindingsPerRule = 50

const (
	factIndent = "           "
	nextLabel  = "  Next:    "
)

// said is the steps that have been printed, and for whom.
type said map[string]string

// once prints a step, unless it has been printed.
func (s said) once(p *Printer, label string, step model.Step, whose string) {
	if text := step.String(); text != "" && s[text] == "" {
		s[text] = whose
		p.Step(Good, label, step)
	}
}

func itemName(it model.Item) string { return cmp.Or(it.Lead().Client, it.Lead().Filter, "The broker") }

// itemHeading names a client, and says how to find it.
func itemHeading(p *Printer, r *model.Result, it model.Item) {
	var who string
	if c := r.Client(it.Lead().Client); c != nil && it.Lead().Client != "" {
		presumed := c.Presumed || slices.ContainsFunc(r.Subscriptions, func(s model.Subscription) bool { return s.Presumed && s.Client == c.Name() })
		who = joined(", ", when(c.User != "", "user "+c.User), when(c.ID != "" && c.Address != "", "from "+c.Address),
			when(c.Online() && !c.Since.IsZero(), "connected for "+show.Duration(r.End.Sub(c.Since))), when(c.Offline(), c.State()),
			when(presumed, "only presumed: it may have changed since"))
	}
	p.Para(Bold, "", "%s", itemName(it)+when(who != "", " ("+who+")"))
}

// limitedItems leaves out a rule's findings past a limit, and counts them. Each
// severity has its own limit, so that notes never crowd out an error.
func limitedItems(r *model.Result, limit int) (items []model.Item, omitted []*model.Finding) {
	type kind struct {
		rule     string
		severity model.Severity
	}
	listed := map[kind]int{}
	for _, it := range r.Items() {
		var kept model.Item
		for _, f := range it.Findings {
			k := kind{f.Rule, f.Severity}
			listed[k]++
			if listed[k] > limit {
				omitted = append(omitted, f)
			} else {
				kept.Findings = append(kept.Findings, f)
			}
		}
		if kept.Findings != nil {
			items = append(items, kept)
		}
	}
	return items, omitted
}

// findingsText gives each client's findings, their evidence once, and every step.
func findingsText(p *Printer, r *model.Result, said said) {
	items, omitted := limitedItems(r, textFindingsPerRule)
	for _, it := range items {
		p.Heading(itemName(it))
		for _, f := range it.Findings {
			p.Labelled(severityTones[f.Severity], fmt.Sprintf("  %-9s", f.Severity), Bold, joined("  ", f.Rule, f.Client, f.Filter))
			p.Para(Plain, factIndent, "%s", f.Message)
		}
		for _, line := range it.Evidence(len(it.Findings)) {
			p.Labelled(Faint, factIndent+"· ", Faint, line)
		}
		label := nextLabel
		advice := it.Advice()
		delete(said, advice[0].String()) // "as for another" would send the reader to all of that one's steps
		for _, step := range advice {
			said.once(p, label, step, itemName(it))
			label = "  Also:    "
		}
	}
	if omitted != nil {
		p.Blank()
		p.Para(Faint, "", "%s more, which --format json has: %s", show.Count(len(omitted)), tally(omitted))
	}
}
