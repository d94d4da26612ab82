// Package doctor works out the one smallest safe change that brings an audit nearer to complete.
package doctor

import (
	"slices"

	"mqttaudit/internal/model"
)

// Report is what evidence there is, and what to do about the rest.
type Report struct {
	Broker  string      `json:"broker"`
	Sources []string    `json:"sources"`
	Summary string      `json:"summary"`
	Gaps    []model.Gap `json:"gaps"`
	// Checks is the core checks.
	Checks []model.Check `json:"checks"`
	// Step is nil if the evidence is complete.
	Step *Step `json:"step"`
}

// Step is one change.
type Step struct {
	Do string `json:"do"`
	// Lines, if there are any, go at the end of File.
	File  string   `json:"file,omitempty"`
	Lines []string `json:"lines,omitempty"`
	Cost  string   `json:"cost,omitempty"`
	// Reload is set if the broker must load its configuration again. No step needs a restart.
	Reload bool   `json:"reload"`
	Then   string `json:"then,omitempty"`
}

// steps has the cheapest first, and each before those that depend on it. One returns nil if it would not help.
var steps = []func(*model.Result) *Step{
	runAsRoot, waitForASlot, logIn, loadEdits, turnOnCounts, readCounts, showBranch, logSubscribes,
	goToTheBroker, knowTheRules, reconnectClients, followTheCheck,
}

// Examine looks at an audit's evidence, whatever its findings.
func Examine(r *model.Result) *Report {
	report := &Report{Broker: r.Broker.Label(), Sources: r.Coverage.Sources, Summary: r.Coverage.Summary, Gaps: r.Coverage.Gaps}
	report.Checks = slices.DeleteFunc(slices.Clone(r.Checks), func(c model.Check) bool { return !c.Core && !c.CoreOff })
	switch {
	case r.Broker.Offline != "":
		report.Step = &Step{Do: "Find out why the broker was lost: " + r.Broker.Offline}
	case !slices.ContainsFunc(report.Checks, func(c model.Check) bool { return c.Core }):
		report.Step = &Step{Do: "Turn a core rule on again, under `rules:` in the policy."}
	case len(r.IncompleteChecks()) > 0:
		for i := 0; report.Step == nil; i++ {
			report.Step = steps[i](r)
		}
	}
	return report
}

// followTheCheck is the last resort: what the first incomplete check says itself.
func followTheCheck(r *model.Result) *Step {
	i := slices.IndexFunc(r.Checks, func(c model.Check) bool { return c.Core && !c.Complete })
	return &Step{Do: r.Checks[i].Reason}
}
