package serve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// A plant that reconnects all at once must not flood the log.
const maxLines, maxLine = 20, 400

// Journal logs what differs from one result to the next.
type Journal struct {
	Log func(format string, args ...any)

	findings   map[identity]model.Severity
	gaps       map[gapIdentity]bool
	offline    bool
	outcome    model.Outcome
	incomplete string // the core checks
}

type identity struct{ rule, client, filter string }

// gapIdentity leaves out a gap's counts and examples, which change while it lasts.
type gapIdentity struct {
	source string
	code   model.GapCode
}

func (id identity) compare(o identity) int {
	return cmp.Or(strings.Compare(id.rule, o.rule), strings.Compare(id.client, o.client), strings.Compare(id.filter, o.filter))
}

func (id identity) String() string {
	return strings.Join(slices.DeleteFunc([]string{id.rule, id.client, id.filter}, func(s string) bool { return s == "" }), " ")
}

// Note logs a lost broker, new and cleared findings, new gaps, incomplete checks and the outcome.
func (j *Journal) Note(r *model.Result) {
	j.noteConnection(r)
	if !j.offline { // nothing clears unseen
		j.noteFindings(r)
		j.noteGaps(r)
		j.noteChecks(r)
	}
	if r.Outcome != j.outcome {
		j.outcome = r.Outcome
		j.Log("outcome: %s", r.Verdict())
	}
}

func (j *Journal) noteConnection(r *model.Result) {
	offline := r.Broker.Offline != ""
	switch {
	case offline && !j.offline:
		j.Log("lost the broker (%s)", bounded(r.Broker.Offline))
	case !offline && j.offline:
		j.Log("connected to the broker again")
	}
	j.offline = offline
}

func (j *Journal) noteFindings(r *model.Result) {
	changes := 0
	log := func(line string) {
		changes++
		if changes <= maxLines {
			j.Log("%s", bounded(line))
		}
	}
	now := make(map[identity]model.Severity, len(r.Findings))
	for _, f := range r.Findings {
		id := identity{f.Rule, f.Client, f.Filter}
		if _, repeated := now[id]; repeated {
			continue
		}
		now[id] = f.Severity
		if j.findings[id] != f.Severity {
			log("new " + f.Severity.String() + " " + f.Rule + ": " + f.Message)
		}
		delete(j.findings, id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(j.findings), identity.compare) {
		if slices.ContainsFunc(r.Checks, func(c model.Check) bool { return c.Rule == id.rule && c.Complete }) {
			log("cleared " + id.String())
		} else {
			log("cleared or out of sight: " + id.String())
		}
	}
	j.findings = now
	if changes > maxLines {
		j.Log("and %s more new or cleared findings; the report has them all", show.Count(changes-maxLines))
	}
}

func (j *Journal) noteGaps(r *model.Result) {
	now := map[gapIdentity]bool{}
	for _, g := range r.Coverage.Gaps {
		id := gapIdentity{g.Source, g.Code}
		if !j.gaps[id] && !now[id] && g.Code != model.Disconnected { // noteConnection has said that
			j.Log("%s", bounded("new gap: "+g.String()))
		}
		now[id] = true
	}
	j.gaps = now
}

func (j *Journal) noteChecks(r *model.Result) {
	incomplete := strings.Join(r.IncompleteChecks(), ", ")
	switch incomplete {
	case j.incomplete:
	case "":
		j.Log("no longer lacking evidence: %s", j.incomplete)
	default:
		j.Log("not fully checked: %s. %s %s", incomplete, whyIncomplete(r), model.SeeDoctor)
	}
	j.incomplete = incomplete
}

// whyIncomplete is the summary, unless that would say only that everything is in sight.
func whyIncomplete(r *model.Result) string {
	if r.Coverage.Clients.Complete && r.Coverage.Subscriptions.Complete {
		for _, c := range r.Checks {
			if c.Core && !c.Complete {
				return bounded(c.Reason)
			}
		}
	}
	return r.Coverage.Summary
}

func bounded(line string) string {
	line = show.Text(line)
	if len(line) > maxLine {
		return cut(line, maxLine) + "…"
	}
	return line
}
