package model

import "time"

// Comparison sets an audit against an earlier one.
type Comparison struct {
	Before Figures `json:"before"`
	After  Figures `json:"after"`
	// Changes is what a review of the two lists, up to MaxDifferences, and MoreChanges counts the rest.
	Changes     []Difference `json:"changes"`
	MoreChanges int          `json:"more_changes"`
	// Like is set if both measured the same branches of one broker, in this order, with every subscription in sight.
	Like bool `json:"like_for_like"`
	// Notes says what limits it, in sentences.
	Notes []string `json:"notes"`
}

// MaxDifferences is the most changes that a Comparison lists.
const MaxDifferences = 500

// Difference is a wildcard that is new, gone or changed.
type Difference struct {
	Change string `json:"change"`
	Client string `json:"client"`
	Filter string `json:"filter"`
	Detail string `json:"detail"`
}

// Figures is one side of a Comparison. They leave the auditor out, except for the broker's own counts.
type Figures struct {
	At time.Time `json:"at"`
	// Rate is the measured messages a second, and SentRate those that the subscriptions in sight are sent.
	Rate     *float64 `json:"rate"`
	SentRate *float64 `json:"sent_rate"`
	// FanOut, Stored and Dropped are from the broker's counts.
	FanOut  *float64 `json:"fan_out"`
	Stored  *int64   `json:"stored_messages"`
	Dropped *int64   `json:"dropped"`
	// Connected and Subscriptions count those in sight.
	Connected     int `json:"connected_clients"`
	Subscriptions int `json:"subscriptions"`
	// Complete is set if every subscription was in sight.
	Complete bool `json:"complete"`
	Errors   int  `json:"errors"`
	Warnings int  `json:"warnings"`
}

// Figures sums the result up.
func (r *Result) Figures() Figures {
	f := Figures{
		At: r.End, FanOut: r.Coverage.FanOut, Dropped: r.Coverage.Dropped, Complete: r.Coverage.Subscriptions.Complete,
		Errors: r.Count(Error), Warnings: r.Count(Warning),
	}
	if stored, counted := r.Broker.Counters[StatStored]; counted {
		f.Stored = &stored
	}
	for i := range r.Clients {
		if c := &r.Clients[i]; c.Online() && !c.Self {
			f.Connected++
		}
	}
	sent := 0.0
	for i := range r.Subscriptions {
		if sub := &r.Subscriptions[i]; !sub.Self {
			f.Subscriptions++
			sent += sub.Value()
		}
	}
	if r.Totals.Seconds > 0 {
		f.Rate, f.SentRate = new(r.Totals.Rate), &sent
	}
	return f
}
