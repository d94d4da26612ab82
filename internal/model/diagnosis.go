package model

import "mqttaudit/internal/topic/suggest"

// Verdict is the answer to why a filter receives nothing.
type Verdict string

// The verdicts.
const (
	Receives Verdict = "receives"
	Silent   Verdict = "silent"
	Refused  Verdict = "refused"
	Invalid  Verdict = "invalid"
	// Unseen is for another client of which the evidence shows too little.
	Unseen Verdict = "unknown"
)

// Diagnosis is the result of `why`.
type Diagnosis struct {
	Filter  string  `json:"filter,omitempty"`
	Client  string  `json:"client,omitempty"`
	Verdict Verdict `json:"verdict"`
	Causes  []Cause `json:"causes"` // the likeliest first
	// Suggestions is corrected filters, the best first, and Matches what each would receive.
	Suggestions []string `json:"suggestions"`
	Matches     []Match  `json:"matches"`
	// Alignment sets the filter against the nearest topic.
	Alignment []suggest.Step `json:"alignment"`
	// Branches is what does exist, when nothing is near.
	Branches []Match  `json:"branches"`
	Steps    []string `json:"steps"`
}

// NewDiagnosis has its lists present, though empty.
func NewDiagnosis() *Diagnosis {
	return &Diagnosis{Causes: []Cause{}, Suggestions: []string{}, Matches: []Match{}, Alignment: []suggest.Step{}, Branches: []Match{}, Steps: []string{}}
}

// Cause is one reason, under a code that scripts can test.
type Cause struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Match is what a filter received while `why` listened.
type Match struct {
	Filter   string  `json:"filter"`
	Topics   int     `json:"topics"`
	Rate     float64 `json:"rate"`
	Retained int     `json:"retained"`
}
