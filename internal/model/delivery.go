package model

// Delivery is what a subscription is really sent, against the traffic that it matches.
type Delivery struct {
	// Seen is set if messages of this filter were seen to go to the client.
	Seen bool `json:"seen"`
	// Counted is set if its deliveries were counted, and nothing is missing.
	Counted bool `json:"counted,omitempty"`
	// Weighed is set if its connection's bytes lack none of the traffic that was measured.
	Weighed bool `json:"weighed,omitempty"`
	// Behind is set if it seems to lack some, but too few to be sure.
	Behind bool `json:"behind,omitempty"`
	// Dropped is set if the broker said that it dropped messages for this connection, as its queue was full.
	Dropped bool `json:"dropped,omitempty"`
	// Estimated is set if the delivered rate is the matched one, less what the rules withhold.
	Estimated bool `json:"estimated,omitempty"`
	// Shortfall is nil unless the client is known to be sent less than the filter matches.
	Shortfall *Shortfall `json:"shortfall,omitempty"`
}

// Shortfall is why a client is not sent messages that its filter matches.
type Shortfall struct {
	Cause ShortfallCause `json:"cause"`
	// Whole is set if it is sent none of them.
	Whole bool `json:"whole"`
	// Topic is one that it misses, if that is known, and Line the rule or log line that shows why.
	Topic string `json:"topic,omitempty"`
	Line  string `json:"line,omitempty"`
	// Grant is the change that would allow what is Withheld. It is no advice: the filter may be one that should not be held.
	Grant *Step `json:"grant,omitempty"`
	// Missed is the least number of messages that it was seen not to be sent. It is zero if only the cause is in sight.
	Missed uint64 `json:"missed,omitempty"`
	// Likely is set if the cause was not seen, but is the one that is left.
	Likely bool `json:"likely,omitempty"`
	// InFlight is how many messages are Unacknowledged, and Bytes the size of one that is TooLarge, if known.
	InFlight int `json:"in_flight,omitempty"`
	Bytes    int `json:"bytes,omitempty"`
}

// ShortfallCause names the reason for a Shortfall.
type ShortfallCause string

// The causes.
const (
	Withheld       ShortfallCause = "withheld"       // by the access rules
	Unacknowledged ShortfallCause = "unacknowledged" // its in-flight window is full
	NotReading     ShortfallCause = "not-reading"    // its socket is full
	ShareIgnored   ShortfallCause = "share-ignored"  // the broker has no shared subscriptions
	TooLarge       ShortfallCause = "too-large"      // for its Maximum Packet Size
	QueueFull      ShortfallCause = "queue-full"     // the broker says that it drops for it
	Unexplained    ShortfallCause = "unexplained"
)

// IsStall reports whether the cause stops all of a client's filters at once.
func (c ShortfallCause) IsStall() bool { return c == Unacknowledged || c == NotReading }

// Lacks returns why the subscription is sent less than it matches, or nil.
func (s *Subscription) Lacks() *Shortfall {
	if s.Delivery == nil {
		return nil
	}
	return s.Delivery.Shortfall
}

// Dialled reports whether it is a bridge that the broker connects itself. No access rule binds it, and its state is the Bridge's.
func (c *Session) Dialled() bool { return c.Bridge && c.Address == "" }

// deriveDeliveries is for a result that has only each client's count. That will do where it is all that the client's filters match.
func (r *Result) deriveDeliveries() {
	const edge = 0.95 // the two rates are over slightly different times
	matched, unmeasured := map[string]float64{}, map[string]bool{}
	for _, sub := range r.Subscriptions {
		matched[sub.Client] += sub.Value()
		unmeasured[sub.Client] = unmeasured[sub.Client] || !sub.Exhaustive()
	}
	for i := range r.Subscriptions {
		sub := &r.Subscriptions[i]
		c := r.Client(sub.Client)
		if c.DeliveriesSeen && c.Basis == Measured && !unmeasured[sub.Client] && c.Value() >= edge*matched[sub.Client] {
			sub.Delivery = &Delivery{Counted: true}
		}
	}
}
