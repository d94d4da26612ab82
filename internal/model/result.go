// Package model is the data that an audit passes along: the Snapshot of the
// evidence, and the Result that rules make of it. Neither changes once built.
package model

import (
	"fmt"
	"slices"
	"strings"
)

// Schema is the version of the Result's JSON.
const Schema = 1

// Result is a judged Snapshot. It never changes once published.
type Result struct {
	Schema  int     `json:"schema"`
	Version string  `json:"version"` // of mqttaudit
	Site    string  `json:"site,omitempty"`
	Outcome Outcome `json:"outcome"`
	// FailOn is the lowest severity that makes the Outcome Findings.
	FailOn Severity `json:"fail_on"`
	// Findings has the most severe first.
	Findings []Finding `json:"findings"`
	// Folds stands for like findings in what people read. Findings still has each.
	Folds    []Fold   `json:"folds,omitempty"`
	Checks   []Check  `json:"checks"`
	Register Register `json:"register"`
	// Baseline is nil unless the audit was set against an earlier one.
	Baseline *Comparison `json:"baseline,omitempty"`
	Snapshot
}

// Severity is how much a finding matters.
type Severity int

// The severities. Off turns a rule off in a policy.
const (
	Off Severity = iota
	Info
	Warning
	Error
)

var severities = []string{"off", "info", "warning", "error"}

func (s Severity) String() string { return severities[s] }

// MarshalText writes the severity's word.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the severity's word, in any letter case.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severities, strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("%q is not a severity: use off, info, warning or error", text)
	}
	*s = Severity(i)
	return nil
}

// Finding is one fault. Rule, Client and Filter are its identity.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Client   string   `json:"client"`
	Filter   string   `json:"filter"`
	Message  string   `json:"message"`
	// Fix is all of the advice as one string. Steps has its parts, unless it is one step with nothing to paste.
	Fix      string   `json:"fix"`
	Steps    []Step   `json:"steps,omitempty"`
	Evidence []string `json:"evidence"`
	// Explains is the findings that follow from this one, and are not listed by themselves.
	Explains []Consequence `json:"explains,omitempty"`
	// Fold is which of the Result's Folds stands for it, from 1; 0 if none does.
	Fold int `json:"fold,omitempty"`
}

// Consequence is a finding that another accounts for.
type Consequence struct {
	Rule   string `json:"rule"`
	Client string `json:"client"`
	Filter string `json:"filter"`
	// Guessed is set if nothing ties the two together, and nothing speaks against it.
	Guessed bool `json:"guessed,omitempty"`
}

// Status is the outcome of a check.
type Status string

// The statuses.
const (
	Pass       Status = "pass"        // no findings, and the evidence was complete
	Fail       Status = "fail"        // it has findings
	Partial    Status = "partial"     // no findings, but something was out of sight
	NotChecked Status = "not-checked" // no evidence, or turned off
)

// Check is the outcome of one rule.
type Check struct {
	Rule   string `json:"rule"`
	Title  string `json:"title"`
	Status Status `json:"status"`
	// Reason says what was out of sight and how to see it; a failed check can have one too.
	Reason string `json:"reason"`
	// Unseen has the parts of Reason that are about what was out of sight.
	Unseen   []BlindSpot `json:"unseen,omitempty"`
	Complete bool        `json:"complete"`
	// Core is set on an enabled rule that an all-clear depends on.
	Core bool `json:"core"`
	// CoreOff is set on a core rule that the policy turns off.
	CoreOff bool `json:"core_off,omitempty"`
	// ToldUnder is the rules whose findings stand for some of this one's.
	ToldUnder []string `json:"told_under,omitempty"`
}

// BlindSpot is something that a check could not judge, and the way to see it.
type BlindSpot struct {
	What string `json:"what"`
	Next Step   `json:"next,omitzero"`
}

// Count returns the number of findings of one severity.
func (r *Result) Count(s Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == s {
			n++
		}
	}
	return n
}
