package model

// Intake says how well denied publishes can be seen.
type Intake struct {
	// Logged is set if a source shows each one, for as long as it shows deliveries.
	Logged bool `json:"logged,omitempty"`
	// Missing is how many more messages the broker took in than the auditor was sent on #, in the last
	// Seconds. It is nil if they cannot be compared. Noise is how many may just have been on their way.
	Missing *int64  `json:"missing,omitempty"`
	Noise   int64   `json:"noise,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// AddsUp reports whether all that the broker took in has reached the auditor, so that nothing was denied.
func (i Intake) AddsUp() bool { return i.Missing != nil && *i.Missing <= i.Noise }
