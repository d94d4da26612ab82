// Package rules holds the checks that judge a Snapshot by a policy.
// A check does no I/O and reads no clock.
package rules

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// Rule is a check and its documentation.
type Rule struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Core rules must be fully checked for an all-clear.
	Core bool `json:"core"`
	// Needs is the facts that must be complete for the check to be. Judge sees to that.
	Needs model.Facts `json:"facts"`
	// Rank orders findings of one severity: the most useful has the lowest.
	Rank int `json:"-"`

	What     string `json:"what"`
	Why      string `json:"why"`
	Evidence string `json:"needs"`
	Fix      string `json:"fix"`
	Settings string `json:"settings"`
	Waiver   string `json:"waiver"`

	Check func(*Pass) `json:"-"`
}

var all []*Rule

func register(r *Rule) {
	all = append(all, r)
	slices.SortFunc(all, func(a, b *Rule) int { return cmp.Or(a.Rank-b.Rank, strings.Compare(a.ID, b.ID)) })
}

// All returns the rules, the most useful first.
func All() []*Rule { return slices.Clone(all) }

// IDs returns the rules' IDs.
func IDs() []string {
	var ids []string
	for _, r := range all {
		ids = append(ids, r.ID)
	}
	return ids
}

// Describe gives saved checks what an earlier release did not store with them.
func Describe(checks []model.Check) {
	for i := range checks {
		c := &checks[i]
		if rule := Find(c.Rule); rule != nil && c.Title == "" {
			c.Title = rule.Title
			c.CoreOff = rule.Core && !c.Core
		}
	}
}

// Find returns a rule by ID, or nil.
func Find(id string) *Rule {
	if i := slices.IndexFunc(all, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}
