package model

import (
	"slices"
	"strings"

	"mqttaudit/internal/show"
)

// Outcome is what an audit comes to. Every output and the exit code show this one value.
type Outcome string

// The outcomes.
const (
	Clear      Outcome = "clear"      // no finding at or above FailOn, and the core checks are complete
	Findings   Outcome = "findings"   // a finding is at or above FailOn
	Incomplete Outcome = "incomplete" // no such finding, but a core check is incomplete, none ran, or the broker is lost
)

// SeeDoctor is the line that goes with incomplete evidence.
const SeeDoctor = "`mqttaudit doctor` gives the smallest change that shows more."

// FailingOn returns the result with its Outcome decided at a severity.
func (r *Result) FailingOn(level Severity) *Result {
	decided := *r
	decided.FailOn = level
	switch {
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity >= level }):
		decided.Outcome = Findings
	case len(r.IncompleteChecks()) > 0 || !r.ranCoreCheck() || r.Broker.Offline != "":
		decided.Outcome = Incomplete
	default:
		decided.Outcome = Clear
	}
	return &decided
}

func (r *Result) ranCoreCheck() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Core })
}

// IncompleteChecks lists the core rules that were not fully checked.
func (r *Result) IncompleteChecks() (rules []string) {
	for _, c := range r.Checks {
		if c.Core && !c.Complete {
			rules = append(rules, c.Rule)
		}
	}
	return rules
}

// CoreChecksOff lists the core rules that the policy turns off.
func (r *Result) CoreChecksOff() (rules []string) {
	for _, c := range r.Checks {
		if c.CoreOff {
			rules = append(rules, c.Rule)
		}
	}
	return rules
}

// Verdict is the Outcome and its grounds in one line.
func (r *Result) Verdict() string { return r.Headline() + ": " + r.Grounds() }

// Headline is the Outcome as people read it. An all-clear that lets warnings pass says so.
func (r *Result) Headline() string {
	if r.Outcome == Clear && r.Count(Warning) > 0 {
		return r.Outcome.title() + " at --fail-on " + r.FailOn.String()
	}
	return r.Outcome.title()
}

// Grounds is what the Outcome rests on.
func (r *Result) Grounds() string {
	line := r.findingCounts()
	if r.Broker.Offline != "" {
		line += "; the broker is lost"
	}
	incomplete, off := len(r.IncompleteChecks()), len(r.CoreChecksOff())
	switch {
	case !r.ranCoreCheck():
		return line + "; every core check is turned off"
	case incomplete > 0:
		line += "; " + show.Plural(incomplete, "core check") + " incomplete"
	case off == 0 && r.Outcome == Clear:
		line += "; every core check is complete"
	}
	if off > 0 {
		line += "; " + show.Plural(off, "core check") + " turned off"
	}
	return line
}

func (o Outcome) title() string {
	switch o {
	case Clear:
		return "Clear"
	case Findings:
		return "Findings"
	}
	return "Incomplete"
}

func (r *Result) findingCounts() string {
	folded := Result{Findings: r.Folded()}
	var counts []string
	for _, level := range []struct {
		Severity
		noun string
	}{{Error, "error"}, {Warning, "warning"}, {Info, "note"}} {
		if n := folded.Count(level.Severity); n > 0 {
			counts = append(counts, show.Plural(n, level.noun))
		}
	}
	if counts == nil {
		return "no findings"
	}
	if len(folded.Findings) < len(r.Findings) {
		return strings.Join(counts, ", ") + " (" + show.Count(len(r.Findings)) + " in all)"
	}
	return strings.Join(counts, ", ")
}
