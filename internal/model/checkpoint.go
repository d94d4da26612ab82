package model

import "time"

// Checkpoint is every session that a broker had at one line of its log. A later run that finds
// the line goes on from there, and needs none of the lines before it. The zero value says nothing.
type Checkpoint struct {
	Line MarkLine `json:"line"`
	// Settings tells the configuration that was in force from any other; empty if that is not known.
	Settings string         `json:"settings,omitempty"`
	Sessions []SavedSession `json:"sessions"`
}

// MarkLine is the subscribe of one of the auditor's marks, with the log's own time for it.
type MarkLine struct {
	Client string `json:"client"`
	Filter string `json:"filter"`
	Second int64  `json:"second"`
}

// Certainty is how sure a Checkpoint is that something existed.
type Certainty uint8

// The degrees of certainty.
const (
	Certain Certainty = iota
	ProbablyExists
	ProbablyEnded
)

// SavedSession is a session in a Checkpoint. Its names are bytes, which JSON keeps exactly.
type SavedSession struct {
	ID         []byte        `json:"id"`
	Certainty  Certainty     `json:"certainty,omitempty"`
	Address    string        `json:"address,omitempty"`
	User       []byte        `json:"user,omitempty"`
	Anonymous  bool          `json:"anonymous,omitempty"`
	Port       uint16        `json:"port,omitempty"`
	Protocol   string        `json:"protocol,omitempty"`
	Bridge     bool          `json:"bridge,omitempty"`
	Connected  *bool         `json:"connected,omitempty"`
	Persistent *bool         `json:"persistent,omitempty"`
	Clean      bool          `json:"clean,omitempty"`
	Resumes    bool          `json:"resumes,omitempty"`
	Since      time.Time     `json:"since,omitzero"`
	Filters    []SavedFilter `json:"filters,omitempty"`
}

// SavedFilter is a subscription in a Checkpoint.
type SavedFilter struct {
	Filter     []byte        `json:"filter"`
	Certainty  Certainty     `json:"certainty,omitempty"`
	QoS        *int          `json:"qos,omitempty"`
	Since      time.Time     `json:"since,omitzero"`
	SinceExact bool          `json:"since_exact,omitempty"`
	HeldBefore time.Duration `json:"held_before,omitempty"`
}
