package model

import (
	"time"

	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// Subscription is a Holding, with the age, the figures and the approval that it has in one Snapshot.
type Subscription struct {
	*Holding
	// Since is when it was made if SinceExact, and otherwise when it was first seen.
	Since      time.Time `json:"since"`
	SinceExact bool      `json:"since_exact"`
	// Auditor is its client's.
	Auditor bool `json:"auditor,omitempty"`
	// Stock is set if it lies in the own branch of its client's Product.
	Stock bool `json:"stock,omitempty"`
	// Vacant is set on a one-level branch, such as dsmr/#, that the site shows no sign of using.
	Vacant bool `json:"-"`
	// SecondsHeldBefore is how long the client held the same filter in earlier sessions.
	SecondsHeldBefore float64 `json:"held_before_seconds,omitempty"`
	DeliveryRate
	// Load is the measured traffic that the filter matches, and Share its part of all.
	Load  *rates.Load `json:"load"`
	Share *float64    `json:"share"`
	// DeliveredRate is the messages a second that it is sent, where that is known.
	DeliveredRate *float64 `json:"delivered_rate"`
	// Rights and Delivery are nil if nothing is known of them.
	Rights   *Rights   `json:"rights,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
	// Approval is the policy's entry for it, valid or not.
	Approval *Approval `json:"approval"`
}

// Holding is a filter that a client holds. Snapshots share it until the evidence changes.
type Holding struct {
	Client  string   `json:"client"` // its Name
	Filter  string   `json:"filter"`
	QoS     *int     `json:"qos"`
	Options *Options `json:"options"`
	Self    bool     `json:"self"`
	// Presumed marks one that may have ended without a trace.
	Presumed bool `json:"presumed,omitempty"`
	// An Inferred filter explains what the client was sent, with low, medium or
	// high Confidence. Narrowest is the least filter that would.
	Inferred   bool   `json:"inferred"`
	Confidence string `json:"confidence,omitempty"`
	Narrowest  string `json:"narrowest,omitempty"`
	// Note is a caveat from the source, as a sentence.
	Note    string   `json:"note,omitempty"`
	Sources []string `json:"sources"`
	// Matches is its Path, where a mount point or a named queue makes that differ from what the Filter says.
	Matches string `json:"matches,omitempty"`
}

// Elsewhere starts a path that lies outside the auditor's own mount point.
const Elsewhere = "$elsewhere/"

// Path is what the filter matches, among the topics as the auditor is sent them.
func (h *Holding) Path() string {
	if h.Matches != "" {
		return h.Matches
	}
	return topic.Path(h.Filter)
}

// TimeHeld is how long the client has held the filter, over all its sessions.
func (s *Subscription) TimeHeld(now time.Time) time.Duration {
	return now.Sub(s.Since) + time.Duration(s.SecondsHeldBefore*float64(time.Second))
}

// Options is the MQTT 5 subscription options.
type Options struct {
	NoLocal           bool `json:"no_local"`
	RetainAsPublished bool `json:"retain_as_published"`
	RetainHandling    *int `json:"retain_handling"`
}

// Approval is an entry of the owner register.
type Approval struct {
	Client   string    `json:"client"` // a pattern
	Username string    `json:"username,omitempty"`
	Filter   string    `json:"filter"`
	Owner    string    `json:"owner"`
	Purpose  string    `json:"purpose"`
	MaxRate  float64   `json:"max_rate,omitempty"`
	Expires  time.Time `json:"expires,omitzero"` // the last valid day
	// Fault says why it is not valid, such as "names no owner"; empty if it is.
	Fault string `json:"fault,omitempty"`
	// Unconfirmed is set if it is for a login or an address, and the evidence does not give the client's.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Expired reports whether its last valid day is over, in the time zone of now.
func (a *Approval) Expired(now time.Time) bool {
	return !a.Expires.IsZero() && now.Format(time.DateOnly) > a.Expires.Format(time.DateOnly)
}

// Approved reports whether a valid approval covers the subscription.
func (s *Subscription) Approved() bool { return s.Approval != nil && s.Approval.Fault == "" }

// OptionsOf unpacks the options byte of an MQTT 5 SUBSCRIBE.
func OptionsOf(bits byte) *Options {
	return &Options{NoLocal: bits&4 != 0, RetainAsPublished: bits&8 != 0, RetainHandling: new(int(bits >> 4 & 3))}
}

// Basis says what kind of figure a rate is.
type Basis string

// The kinds of figure.
const (
	Measured  Basis = "measured"  // deliveries were counted
	Estimated Basis = "estimated" // the traffic that the filter matches
	AtLeast   Basis = "at-least"  // the filter reaches outside the measured branches
	Unknown   Basis = "unknown"
)

// DeliveryRate is the messages per second that go to a client or subscription.
type DeliveryRate struct {
	Rate  *float64 `json:"rate"`
	Basis Basis    `json:"rate_basis"`
}

// Visit is a broad filter that was held during the audit, and had ended before its end.
type Visit struct {
	Client string    `json:"client"`
	Filter string    `json:"filter"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
}
