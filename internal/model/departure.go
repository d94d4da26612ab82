package model

import "time"

// Ejection is the broker throwing a client off, or refusing its login, once or more for one reason.
type Ejection struct {
	// Client is its ID or, if the broker did not say, its address without the port.
	Client  string `json:"client"`
	Address string `json:"address,omitempty"`
	// Login is set if it never got in.
	Login bool `json:"login"`
	// Reason is the broker's own, and Line the latest log line that gives it.
	Reason string    `json:"reason"`
	Line   string    `json:"line,omitempty"`
	Count  int       `json:"count"`
	First  time.Time `json:"first,omitzero"`
	Last   time.Time `json:"last,omitzero"`
}

// Departure is a publisher that is not connected now.
type Departure struct {
	Client    string      `json:"client"`
	Publishes []Published `json:"publishes"`
	// At is when it left, and Line the log line that says how; either may be unknown.
	At   time.Time `json:"at,omitzero"`
	Line string    `json:"line,omitempty"`
}
