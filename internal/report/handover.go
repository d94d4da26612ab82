package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const (
	// findingsPerRule keeps one noisy rule from burying the others.
	findingsPerRule = 25
	inJSON          = "The JSON result has them all."
)

// handover composes the report that a site's customer accepts.
type handover struct {
	*model.Result
	doc *Document
	// zone is a bare offset, which is all that a saved result keeps.
	zone *time.Location
}

func handoverDocument(r *model.Result) *Document {
	_, offset := r.End.Zone()
	h := &handover{Result: r, doc: new(Document), zone: time.FixedZone(strings.TrimSuffix("UTC"+r.End.Format("-07:00"), "+00:00"), offset)}
	h.doc.Title = "MQTT handover report"
	if r.Site != "" {
		h.doc.Title += ": " + r.Site
	}
	h.doc.Subtitle = joined(" · ", r.Broker.URL, show.Time(r.End.In(h.zone)))
	h.doc.Footer = joined(" · ", r.Site, h.doc.Subtitle, "mqttaudit")
	checklist := h.checklist()
	h.verdict(checklist)
	h.scope()
	h.checks()
	h.unseen()
	h.findings()
	h.wildcards()
	h.approvals()
	h.clients()
	h.historians()
	h.traffic()
	h.doc.Add("Commissioning checklist", Entries{List: checklist})
	h.doc.Add("Acceptance",
		Paragraph{Text: "The signatures acknowledge this report as it stands, with what was not seen and not tested. " + r.Verdict() + "."},
		Remarks("Remarks, agreed actions and tests witnessed"), Signatures{"Handed over by", "Accepted by"})
	return h.doc
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (h *handover) moment(t time.Time) string { return t.In(h.zone).Format(time.DateTime) }

func (h *handover) verdict(checklist []Entry) {
	grounds := h.Grounds()
	v := Verdict{Tone: outcomeTones[h.Outcome], Word: h.Headline(), Text: strings.ToUpper(grounds[:1]) + grounds[1:] + "."}
	if h.Outcome == model.Incomplete {
		v.Text += " This is not an all-clear."
	}
	if incomplete := h.IncompleteChecks(); incomplete != nil {
		v.Points = append(v.Points, "Core checks that are incomplete: "+show.List(incomplete, len(incomplete))+".")
	}
	if off := h.CoreChecksOff(); off != nil {
		v.Points = append(v.Points, "Turned off by the policy: "+show.List(off, len(off))+".")
	}
	limited := count(h.Checks, func(c model.Check) bool { return !c.Core && !c.CoreOff && !c.Complete })
	if limited > 0 {
		v.Points = append(v.Points, "Other checks that are partial or were not run: "+show.Count(limited)+".")
	}
	coverage := h.Coverage.Summary
	if gaps := len(h.Coverage.Gaps); gaps > 0 {
		coverage = joined(" ", coverage, "The evidence has "+show.Plural(gaps, "gap")+".")
	}
	done := count(checklist, func(line Entry) bool { return line.Status == measured })
	v.Points = append(v.Points, coverage, h.wildcardTally(), fmt.Sprintf("Commissioning checklist: %d of %d lines measured in full.", done, len(checklist)))
	h.doc.Verdict = v
}

func count[T any](list []T, holds func(T) bool) int {
	n := 0
	for _, item := range list {
		if holds(item) {
			n++
		}
	}
	return n
}

func (h *handover) scope() {
	b := &h.Broker
	broker, login := Words("not contacted; judged from the evidence below"), Words("none")
	if b.URL != "" {
		broker, login = Name(b.URL), Words("anonymous, or by certificate")
	}
	if b.Login != "" {
		login = Name(b.Login)
	}
	policy := Words("no policy file")
	if h.Register.File != "" {
		policy = Name(h.Register.File).With("SHA-256 " + h.Register.SHA256)
	}
	period := fmt.Sprintf("%s to %s %s (%s)", h.moment(h.Start), h.moment(h.End), h.zone, show.Duration(h.End.Round(0).Sub(h.Start)))
	if h.Start.IsZero() || h.End.Round(0).Sub(h.Start) < time.Second {
		period = "as of " + show.Time(h.End.In(h.zone))
	}
	h.doc.Add("Scope", Facts{
		{"Site", Words(cmp.Or(h.Site, "not named in the policy"))},
		{"Broker", broker},
		{"Product", Words(joined(", ", b.Label(), when(b.Protocol != "", "audited over MQTT "+b.Protocol)))},
		{"Login name", login},
		{"Period", Words(period)},
		{"Branches measured", Words(cmp.Or(show.List(h.Measured(), 12), "none"))},
		{"Evidence", Words(cmp.Or(show.List(h.Coverage.Sources, 12), "the auditor's own connection only"))},
		{"Policy", policy},
		{"Tool", Words(joined(" ", "mqttaudit", h.Version))},
	})
}

var statusWords = map[model.Status]Cell{
	model.Pass: Status(Good, "pass"), model.Fail: Status(Bad, "fail"), model.Partial: Status(Warn, "partial"), model.NotChecked: Status(Warn, "not checked"),
	notesOnly: Status(Note, string(notesOnly)),
}

var foundWords = map[model.Status]string{model.Pass: "none", model.Partial: "none in sight"}

func (h *handover) checks() {
	counts := map[string]*[model.Error + 1]int{}
	for _, f := range h.Findings {
		if counts[f.Rule] == nil {
			counts[f.Rule] = new([model.Error + 1]int)
		}
		counts[f.Rule][f.Severity]++
	}
	t := &Table{Columns: []string{"=Status", "=Check", "Fault looked for", "=Found"}}
	given := map[string]string{}
	for _, core := range []bool{true, false} {
		for _, c := range h.Checks {
			if (c.Core || c.CoreOff) != core {
				continue
			}
			shown := shownStatus(h.Findings, c)
			status, outcome := cmp.Or(statusWords[shown], Status(Warn, string(shown))), cmp.Or(foundWords[c.Status], "unknown")
			if n := counts[c.Rule]; n != nil {
				outcome = joined(", ", some(n[model.Error], "error"), some(n[model.Warning], "warning"), some(n[model.Info], "note"))
			}
			reason := c.Reason
			if first, ok := given[reason]; ok && len(reason) > 80 {
				reason = "Limited in the same way as " + first + "."
			} else {
				given[reason] = c.Rule
			}
			title := cmp.Or(strings.ReplaceAll(c.Title, "`", ""), "Not in the saved result")
			t.Add(status, Words(c.Rule+when(c.Core || c.CoreOff, " (core)")), Cell{Text: title, Detail: reason, Advice: true}, Words(outcome))
		}
	}
	h.doc.Add("Checks", Paragraph{Text: "A check passes only if it found nothing and its evidence was complete. Partial means that it found no fault, with some things out of sight. An all-clear needs every core check."}, t)
}

func some(n int, noun string) string { return when(n > 0, show.Plural(n, noun)) }

func (h *handover) unseen() {
	cov := &h.Coverage
	t := &Table{Columns: []string{"=Status", "=Subject", "What is missing, and how to see it"}, Limit: 50, Rest: inJSON}
	for _, kind := range []struct {
		subject string
		model.Visibility
	}{{"Subscriptions", cov.Subscriptions}, {"Clients", cov.Clients}, {"Refused subscriptions", cov.Refusals}} {
		if kind.Complete {
			t.Add(Status(Good, "all in sight"), Words(kind.subject), Words("Nothing."))
		} else {
			t.Add(Status(Warn, "not all seen"), Words(kind.subject), Cell{Text: kind.Missing, Detail: kind.Remedy, Advice: true})
		}
	}
	switch seen := cov.TrafficSeen; {
	case !h.hasTraffic():
		t.Add(Status(Warn, "not measured"), Words("Traffic"), Words("No traffic was measured.").With("Audit the running broker, and name its branches with -t."))
	case seen != nil:
		t.Add(Status(Note, "sampled"), Words("Traffic"), Words("Anything outside the period or the measured branches. The audit counted about "+show.Percent(min(*seen, 1))+" of the messages that the broker took in."))
	default:
		t.Add(Status(Note, "sampled"), Words("Traffic"), Words("Anything outside the period or the measured branches. Their share of the broker's traffic is unknown."))
	}
	for _, g := range cov.Gaps {
		t.Add(Status(Warn, "gap"), Words(string(g.Kind)), Cell{Text: g.String(), Advice: true})
	}
	for _, b := range h.Branches {
		if !b.Measured {
			t.Add(Status(Warn, "not measured"), Words("Branch"), Name(b.Filter).With(b.Outcome))
		}
	}
	h.doc.Add("What could not be seen", t)
}

func (h *handover) findings() {
	if len(h.Findings) == 0 {
		h.doc.Add("Findings", Paragraph{Text: "None in what was seen." + when(h.Outcome == model.Incomplete, " The audit is incomplete, so there may be faults out of its sight.")})
		return
	}
	// Each severity has its own limit, so that notes never crowd out an error.
	type kind struct {
		rule     string
		severity model.Severity
	}
	list, listed, fixes := Entries{Rest: inJSON}, map[kind]int{}, map[string]string{}
	for _, f := range h.Findings {
		k := kind{f.Rule, f.Severity}
		if listed[k]++; listed[k] > findingsPerRule {
			list.Omitted++
			continue
		}
		e := Entry{
			Status: Status(severityTones[f.Severity], strings.Replace(f.Severity.String(), "info", "note", 1)),
			Title:  fmt.Sprintf("F%d %s", len(list.List)+1, f.Rule),
			Names:  slices.DeleteFunc([]string{f.Client, f.Filter}, func(s string) bool { return s == "" }),
			Text:   f.Message, Points: f.Evidence, Label: "Fix", Action: f.Fix,
		}
		if first, ok := fixes[f.Fix]; ok {
			e.Action = "As for " + first + "."
		} else {
			fixes[f.Fix] = fmt.Sprint("F", len(list.List)+1)
		}
		list.List = append(list.List, e)
	}
	h.doc.Add("Findings", list)
}
