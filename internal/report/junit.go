package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// junitFindings is the most that a test case spells out: CI servers refuse very large files.
const junitFindings = 100

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Out       string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// auditJUnit writes a test case for each check. It agrees with the exit code:
// a failure is exit 1, and an error without a failure is exit 3.
func auditJUnit(w io.Writer, r *model.Result, style Style) error {
	failing, lesser := map[string][]*model.Finding{}, map[string][]*model.Finding{}
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Severity >= cmp.Or(style.FailOn, model.Warning) {
			failing[f.Rule] = append(failing[f.Rule], f)
		} else {
			lesser[f.Rule] = append(lesser[f.Rule], f)
		}
	}
	suite := junitSuite{
		Name: show.Text(joined(" ", "mqttaudit", cmp.Or(r.Site, r.Broker.URL))), Timestamp: r.End.UTC().Format("2006-01-02T15:04:05"),
		Time: fmt.Sprintf("%.3f", r.Totals.Seconds), Out: show.Text(r.Verdict() + ". " + r.Coverage.Summary),
	}
	for _, g := range r.Coverage.Gaps {
		suite.Out += "\ngap: " + show.Text(g.String())
	}
	for _, c := range r.Checks {
		test, reason := junitCase{Name: show.Text(c.Rule), Class: "mqttaudit", Out: junitText(lesser[c.Rule])}, show.Text(c.Reason)
		switch found := failing[c.Rule]; {
		case found != nil:
			suite.Failures++
			test.Failure = &junitOutcome{
				Message: visible(found[0].Message, maxText) + when(len(found) > 1, " (and "+show.Count(len(found)-1)+" more)"),
				Text:    junitText(found) + when(!c.Complete, "Not checked in full: "+reason),
			}
		case !c.Complete && c.Core:
			suite.Errors++
			test.Error = &junitOutcome{"Not checked in full", reason}
		case !c.Complete:
			suite.Skipped++
			test.Skipped = &junitOutcome{Message: reason}
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, test)
	}
	data, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func junitText(findings []*model.Finding) string {
	var b strings.Builder
	for _, f := range findings[:min(len(findings), junitFindings)] {
		fmt.Fprintf(&b, "%s: %s\n", f.Severity, visible(f.Message, maxText))
		for _, line := range f.Evidence {
			fmt.Fprintf(&b, "  %s\n", visible(line, maxText))
		}
		fmt.Fprintf(&b, "  Fix: %s\n", visible(f.Fix, maxText))
	}
	if more := len(findings) - junitFindings; more > 0 {
		fmt.Fprintf(&b, "%s more. %s\n", show.Count(more), inJSON)
	}
	return b.String()
}
