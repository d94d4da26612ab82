package model

import (
	"encoding/json"
	"iter"
	"slices"
	"time"
)

// Facts is a set of the kinds of fact that evidence can give.
type Facts uint16

// The kinds of fact. The first four are the broker's state, and need a baseline.
// The others are what happens while the audit looks on.
const (
	Clients             Facts = 1 << iota // every session, connected or stored
	PlainSubscriptions                    // brokers count these apart from the shared ones
	SharedSubscriptions                   // those of $share groups
	Refusals                              // the refused subscribes of every connection that is open
	Connects
	Drops
	Deliveries
	Traffic
	Access // the access rules that are in force

	Subscriptions = PlainSubscriptions | SharedSubscriptions
	StateFacts    = Clients | Subscriptions | Refusals
	AllFacts      = StateFacts | Connects | Drops | Deliveries | Traffic
)

var factNames = []string{"clients", "subscriptions", "shared-subscriptions", "refusals", "connects", "drops", "deliveries", "traffic", "access"}

// Has reports whether the set holds any of some facts.
func (f Facts) Has(some Facts) bool { return f&some != 0 }

// Each yields the facts one by one.
func (f Facts) Each() iter.Seq[Facts] {
	return func(yield func(Facts) bool) {
		for i := range factNames {
			if f.Has(1<<i) && !yield(1<<i) {
				return
			}
		}
	}
}

// MarshalJSON writes the set as a list of names.
func (f Facts) MarshalJSON() ([]byte, error) {
	names := []string{}
	for i, name := range factNames {
		if f.Has(1 << i) {
			names = append(names, name)
		}
	}
	return json.Marshal(names)
}

// UnmarshalJSON passes over names from a later release.
func (f *Facts) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	for i, name := range factNames {
		if slices.Contains(names, name) {
			*f |= 1 << i
		}
	}
	return err
}

// Observation is a period in which a source is known to have reported a kind of fact without a break.
type Observation struct {
	Source   string
	Facts    Facts
	From, To time.Time
	// Exhaustive is set if nothing can have existed at From that the source has not named.
	Exhaustive bool
	// EachClientFromItsStart is set if the source saw every known client begin.
	EachClientFromItsStart bool
}
