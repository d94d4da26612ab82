package model

import (
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/show"
)

// These methods word a figure the same way in every finding and output.

// Label names the product and version, as far as they are known.
func (b *Broker) Label() string {
	if b.Product == "" {
		return "unknown broker"
	}
	label := strings.TrimSpace(b.Product + " " + b.Version)
	switch {
	case b.Guessed:
		return "probably " + label + ", by its CONNACK"
	case b.Unsupported:
		return label + ", which is not supported"
	}
	return label
}

// Value is the rate, or 0 if it is unknown.
func (d DeliveryRate) Value() float64 {
	if d.Rate == nil {
		return 0
	}
	return *d.Rate
}

// Exhaustive reports whether the rate takes in all the traffic.
func (d DeliveryRate) Exhaustive() bool { return d.Basis == Measured || d.Basis == Estimated }

// Short is the rate for a table: ~ marks an estimate and ≥ a lower bound.
func (d DeliveryRate) Short() string {
	if d.Rate == nil {
		return "?"
	}
	return d.mark("~", "≥") + show.Number(*d.Rate)
}

// Words is the rate for a sentence.
func (d DeliveryRate) Words() string {
	if d.Rate == nil {
		return "an unknown rate"
	}
	return d.mark("about ", "at least ") + show.Rate(*d.Rate)
}

func (d DeliveryRate) mark(estimated, atLeast string) string {
	switch d.Basis {
	case Estimated:
		return estimated
	case AtLeast:
		return atLeast
	}
	return ""
}

// Age is how long the subscription has been held, marked ≥ if it may be longer.
func (s *Subscription) Age(now time.Time) string {
	if s.SinceExact {
		return show.Duration(now.Sub(s.Since))
	}
	return "≥" + show.Duration(now.Sub(s.Since))
}

// QoSLabel is the granted QoS, or "?".
func (s *Holding) QoSLabel() string {
	if s.QoS == nil {
		return "?"
	}
	return strconv.Itoa(*s.QoS)
}

// State is the client's connection state in a word.
func (c *Session) State() string {
	switch {
	case c.Gone:
		return "left"
	case c.Online():
		return "online"
	case c.Offline():
		return "offline"
	}
	return "unknown"
}
