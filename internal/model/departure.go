package model

import "time"

// EjectionKind is the broad cause of an Ejection.
type EjectionKind string

// The kinds. The first three come before a login.
const (
	LoginRefused EjectionKind = "login"
	TLSFailed    EjectionKind = "tls"
	NotMQTT      EjectionKind = "not-mqtt" // its first packet was no CONNECT
	BadFilter    EjectionKind = "invalid-filter"
	BadPacket    EjectionKind = "bad-packet"
	Oversize     EjectionKind = "oversize"
	TimedOut     EjectionKind = "timeout"
	Dismissed    EjectionKind = "other"
)

// BeforeLogin reports whether such a client never got in.
func (k EjectionKind) BeforeLogin() bool { return k == LoginRefused || k == TLSFailed || k == NotMQTT }

// EjectionGap is the longest pause in a run of ejections. Libraries try again sooner than that.
const EjectionGap = 11 * time.Minute

// Ejection is the latest run of the broker throwing a client off, or refusing its login, for one kind of reason.
type Ejection struct {
	// Client is its ID or, if the broker did not say, its address without the port. Nameless is then set.
	Client   string `json:"client"`
	Nameless bool   `json:"nameless,omitempty"`
	// Likely is the last client to leave from a nameless one's address before the run, if it is not back.
	Likely string `json:"likely,omitempty"`
	// Address has no port, which changes at each attempt.
	Address string `json:"address,omitempty"`
	// Login is set if it never got in.
	Login bool         `json:"login"`
	Kind  EjectionKind `json:"kind"`
	// Reason is the broker's own, and Line the latest log line that gives it.
	Reason string    `json:"reason"`
	Line   string    `json:"line,omitempty"`
	Count  int       `json:"count"`
	First  time.Time `json:"first,omitzero"`
	Last   time.Time `json:"last,omitzero"`
	// PauseSeconds is the longest of the run's latest pauses.
	PauseSeconds float64 `json:"pause_seconds,omitempty"`
	// Admitted is set if it has logged in since or, for a nameless one, if any client from its address has.
	Admitted bool `json:"admitted,omitempty"`
	// MaybeAuditor is set if it is nameless, from the auditor's address and older than the audit, as an earlier audit's attempts are.
	MaybeAuditor bool `json:"maybe_auditor,omitempty"`
}

// Chance explains fewer ejections in a row than these.
const (
	ejectionLoop = 3
	timeoutLoop  = 5 // a poor link has them too
	// Past machineLoop attempts it is no person, so a login from the same address is someone else's.
	machineLoop = 6
)

// Repeated reports whether the run is too long for chance, and no login has ended it.
func (e *Ejection) Repeated() bool {
	switch {
	case e.Login && e.Admitted:
		return e.Nameless && e.Count >= machineLoop
	case e.Kind == TimedOut:
		return e.Count >= timeoutLoop
	}
	return e.Count >= ejectionLoop
}

// Recurs reports whether the next one is not yet overdue.
func (e *Ejection) Recurs(now time.Time) bool { return recurs(e.Last, e.PauseSeconds, now) }

// recurs allows for a pause that doubles each time, and for a log that is read late.
func recurs(last time.Time, pauseSeconds float64, now time.Time) bool {
	return !last.IsZero() && now.Sub(last).Seconds() <= 3*pauseSeconds+10
}

// Departure is a client that is not connected now. Publishes is empty unless it is known to have published.
type Departure struct {
	Client    string      `json:"client"`
	Publishes []Published `json:"publishes"`
	// At is when it left, and Line the log line that says how; either may be unknown.
	At   time.Time `json:"at,omitzero"`
	Line string    `json:"line,omitempty"`
	// Session has its login and what it published. A saved result has none.
	Session *Session `json:"-"`
}
