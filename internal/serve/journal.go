package serve

import (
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
	offline    bool
	incomplete string
}

type identity struct{ rule, client, filter string }

func (id identity) String() string {
	return strings.Join(slices.DeleteFunc([]string{id.rule, id.client, id.filter}, func(s string) bool { return s == "" }), " ")
}

// Note logs new and cleared findings, a lost broker and incomplete checks.
func (j *Journal) Note(r *model.Result) {
	if offline := r.Broker.Offline != ""; offline && !j.offline {
		j.Log("lost the broker (%s)", bounded(r.Broker.Offline))
	} else if !offline && j.offline {
		j.Log("connected to the broker again")
	}
	if j.offline = r.Broker.Offline != ""; j.offline {
		return // nothing clears unseen
	}
	lines := 0
	log := func(line string) {
		if lines++; lines <= maxLines {
			j.Log("%s", bounded(line))
		}
	}
	now := make(map[identity]model.Severity, len(r.Findings))
	for _, f := range r.Findings {
		id := identity{f.Rule, f.Client, f.Filter}
		if _, repeated := now[id]; repeated {
			continue
		}
		if now[id] = f.Severity; j.findings[id] != f.Severity {
			log("new " + f.Severity.String() + " " + f.Rule + ": " + f.Message)
		}
		delete(j.findings, id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(j.findings), func(a, b identity) int { return strings.Compare(a.String(), b.String()) }) {
		if slices.ContainsFunc(r.Checks, func(c model.Check) bool { return c.Rule == id.rule && c.Complete }) {
			log("cleared " + id.String())
		} else {
			log("cleared or out of sight: " + id.String())
		}
	}
	if j.findings = now; lines > maxLines {
		j.Log("and %s more new or cleared findings; the report has them all", show.Count(lines-maxLines))
	}
	if incomplete := strings.Join(r.IncompleteChecks(), ", "); incomplete != j.incomplete {
		if j.incomplete = incomplete; incomplete == "" {
			j.Log("every core check is complete")
		} else {
			j.Log("not fully checked: %s. %s", incomplete, r.Coverage.Summary)
		}
	}
}

func bounded(line string) string {
	if line = show.Text(line); len(line) > maxLine {
		return cut(line, maxLine) + "…"
	}
	return line
}
