package model

import (
	"math"

	"mqttaudit/internal/show"
)

// Words gives the cause as a clause.
func (s *Shortfall) Words() string {
	likely := ""
	if s.Likely {
		likely = "most likely "
	}
	switch s.Cause {
	case Withheld:
		return "the access rules withhold it"
	case Unacknowledged:
		if s.InFlight > 0 {
			return "it has left " + show.Plural(s.InFlight, "message") + " unacknowledged, so its in-flight window is full"
		}
		return likely + "it does not acknowledge its messages, so its in-flight window is full"
	case NotReading:
		return "it has stopped reading, and its socket is full"
	case QueueFull:
		return "its queue is full, and the broker drops the rest"
	case ShareIgnored:
		return "this broker has no shared subscriptions"
	case TooLarge:
		if s.Bytes > 0 {
			return "a message of " + show.Bytes(float64(s.Bytes)) + " is over its Maximum Packet Size"
		}
		return likely + "the messages are over its Maximum Packet Size"
	}
	return "the cause is not in sight"
}

// Sent is the rate to show for a subscription: the delivered one where that is known, and otherwise the matched one.
func (s *Subscription) Sent() DeliveryRate {
	switch {
	case s.DeliveredRate == nil:
		return s.DeliveryRate
	case s.Delivery != nil && s.Delivery.Estimated:
		return DeliveryRate{Rate: s.DeliveredRate, Basis: s.Basis}
	}
	return DeliveryRate{Rate: s.DeliveredRate, Basis: Measured}
}

// Value is the rate that is Sent, or 0 if it is unknown.
func (s *Subscription) Value() float64 { return s.Sent().Value() }

// Short is the rate that is Sent, for a table.
func (s *Subscription) Short() string { return s.Sent().Short() }

// Words is the rate that is Sent, for a sentence.
func (s *Subscription) Words() string {
	if s.differs() {
		return s.Sent().Words() + " (it matches " + s.DeliveryRate.Words() + ")"
	}
	return s.Sent().Words()
}

// MatchedWords is empty unless the matched rate differs from the delivered one.
func (s *Subscription) MatchedWords() string {
	if !s.differs() {
		return ""
	}
	return "matches " + s.DeliveryRate.Short() + " msg/s"
}

// differs allows for the two rates being measured over slightly different times.
func (s *Subscription) differs() bool {
	if s.DeliveredRate == nil || s.Rate == nil {
		return false
	}
	delivered, matched := *s.DeliveredRate, *s.Rate
	return s.Lacks() != nil && delivered < matched || math.Abs(delivered-matched) > 1+max(delivered, matched)/4
}
