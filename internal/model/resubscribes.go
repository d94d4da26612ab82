package model

import "time"

// ResubscribeGap is the longest pause in a run of Resubscribes.
const ResubscribeGap = 2 * time.Minute

// Resubscribes is the latest run of a client subscribing to a filter that it already held, on one connection.
type Resubscribes struct {
	Filter       string    `json:"filter"`
	Count        int       `json:"count"`
	First        time.Time `json:"first,omitzero"`
	Last         time.Time `json:"last,omitzero"`
	PauseSeconds float64   `json:"pause_seconds,omitempty"`
}

// Recurs reports whether the next one is not yet overdue.
func (r *Resubscribes) Recurs(now time.Time) bool { return recurs(r.Last, r.PauseSeconds, now) }
