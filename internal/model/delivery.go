package model

// Delivery is what a subscription is really sent, against the traffic that it matches.
type Delivery struct {
	// Seen is set if messages of this filter were seen to go to the client.
	Seen bool `json:"seen"`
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
	Unexplained    ShortfallCause = "unexplained"
)
