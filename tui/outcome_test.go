package tui

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/report"
	"mqttaudit/internal/serve"
)

// This test is here because only this package can draw a screen without a terminal.
func TestEveryOutputShowsTheSameOutcome(t *testing.T) {
	passed := model.Check{Rule: "a", Status: model.Pass, Core: true, Complete: true}
	failed := model.Check{Rule: "a", Status: model.Fail, Core: true, Complete: true}
	partial := model.Check{Rule: "b", Status: model.Partial, Core: true, Reason: "No log."}
	off := model.Check{Rule: "c", Status: model.NotChecked, CoreOff: true}
	for name, c := range map[string]struct {
		checks  []model.Check
		finding model.Severity
		failOn  model.Severity
		offline string
		want    model.Outcome
	}{
		"clear":                          {checks: []model.Check{passed}, failOn: model.Warning, want: model.Clear},
		"findings":                       {checks: []model.Check{failed}, finding: model.Warning, failOn: model.Warning, want: model.Findings},
		"findings, and a partial check":  {checks: []model.Check{failed, partial}, finding: model.Error, failOn: model.Warning, want: model.Findings},
		"incomplete":                     {checks: []model.Check{passed, partial}, failOn: model.Warning, want: model.Incomplete},
		"one core rule off":              {checks: []model.Check{passed, off}, failOn: model.Warning, want: model.Clear},
		"all core rules off":             {checks: []model.Check{off}, failOn: model.Warning, want: model.Incomplete},
		"warnings under --fail-on error": {checks: []model.Check{failed}, finding: model.Warning, failOn: model.Error, want: model.Clear},
		"notes under --fail-on info":     {checks: []model.Check{failed}, finding: model.Info, failOn: model.Info, want: model.Findings},
		"a lost broker":                  {checks: []model.Check{passed}, failOn: model.Warning, offline: "closed", want: model.Incomplete},
	} {
		t.Run(name, func(t *testing.T) {
			r := &model.Result{Checks: c.checks}
			r.Broker.Offline = c.offline
			if c.finding != model.Off {
				r.Findings = []model.Finding{{Rule: "a", Severity: c.finding, Message: "wrong"}}
			}
			for output, got := range outcomesShown(t, r.FailingOn(c.failOn)) {
				require.Equal(t, string(c.want), got, output)
			}
		})
	}
}

// outcomesShown reads the outcome back from each output, as its reader would.
func outcomesShown(t *testing.T, r *model.Result) map[string]string {
	find := func(pattern, text string) string {
		found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
		require.Len(t, found, 1, "%s in %s", pattern, text)
		return strings.ToLower(found[0][1])
	}
	written := func(name string) string {
		format, err := report.Audit.Named(name)
		require.NoError(t, err)
		var b strings.Builder
		require.NoError(t, format.Write(&b, r, report.Style{}))
		return b.String()
	}
	served := func(path string) string {
		w := httptest.NewRecorder()
		serve.New(serve.Status{Result: r}).HTTP().Handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		return w.Body.String()
	}
	var journal strings.Builder
	(&serve.Journal{Log: func(format string, args ...any) { fmt.Fprintf(&journal, format+"\n", args...) }}).Note(r)
	var saved struct{ Outcome string }
	require.NoError(t, json.Unmarshal([]byte(written("json")), &saved))
	screen := drive(Options{}, 120, 24, r).text()

	shown := map[string]string{
		"text":           find(`\n(\w+).*\n$`, written("text")),
		"JSON":           saved.Outcome,
		"HTML":           find(`class="verdict \w+"><strong>(\w+)`, written("html")),
		"HTML, to sign":  find(`and not tested\. (\w+)`, written("html")),
		"Markdown":       find(`(?m)^\*\*(\w+)`, written("markdown")),
		"JUnit property": find(`name="outcome" value="(\w+)"`, written("junit")),
		"JUnit cases":    junitOutcome(t, written("junit")),
		"metrics":        find(`mqttaudit_outcome\{outcome="(\w+)"\} 1`, served("/metrics")),
		"served page":    find(`class="verdict \w+"><strong>(\w+)`, served("/")),
		"journal":        find(`outcome: (\w+)`, journal.String()),
		"screen header":  find(`^.*\n [✓●?] (\w+)`, screen),
	}
	if len(r.Findings) == 0 {
		shown["findings pane"] = find(`(?m)^ (\w+): no findings`, screen)
	}
	return shown
}

// junitOutcome is what a CI server makes of the counts.
func junitOutcome(t *testing.T, document string) string {
	var counts struct {
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
	}
	require.NoError(t, xml.Unmarshal([]byte(document), &counts))
	switch {
	case counts.Failures > 0:
		return "findings"
	case counts.Errors > 0:
		return "incomplete"
	}
	return "clear"
}
