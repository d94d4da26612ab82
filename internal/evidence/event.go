package evidence

import (
	"cmp"
	"time"

	"mqttaudit/internal/model"
)

// Client is what a source says of a connection or a stored session. Nil means unknown.
type Client struct {
	ID       string // empty if only the address is known
	Address  string
	User     string
	Protocol string
	Bridge   bool
	Port     uint16 // of the broker's listener; zero if it is not known
	// Persistent says whether the session outlives the connection.
	Persistent *bool
	// TookOver is set on a connect whose source has already reported the end of the one that it evicts.
	TookOver bool

	// Only a listing gives the rest.
	Connected *bool
	Since     time.Time // when it connected or, if it is offline, when it left
	Received  *uint64
	Queued    *int64
	Dropped   *int64
	// Refreshes changes whenever a broker with a CounterAge brings those three up to date.
	Refreshes uint64
	// Mount is what the broker puts in front of the client's topics.
	Mount string
}

// Name is the client's ID, or else its address.
func (c *Client) Name() string { return cmp.Or(c.ID, c.Address) }

// Online reports whether the client is known to be connected.
func (c *Client) Online() bool { return c.Connected != nil && *c.Connected }

// Offline reports whether the client is known not to be connected.
func (c *Client) Offline() bool { return c.Connected != nil && !*c.Connected }

// Subscription is what a source says of a filter that a client holds.
type Subscription struct {
	Client  string // its Name
	Filter  string
	QoS     *int
	Options *model.Options
	// Note is a caveat from the source, as a sentence.
	Note string
	// Presumed is set if the source is not sure that it has read the client and the filter right.
	Presumed bool

	// Only a listing gives the age.
	Since      time.Time
	SinceExact bool
	// Mount is its client's, and is no part of Filter.
	Mount string
	// Path is what it matches, if only the broker can tell that from the Filter.
	Path string
}

// Inference is a filter that explains what a client was sent.
type Inference struct {
	Filter string
	// Narrowest is the least filter that would.
	Narrowest  string
	QoS        *int
	Confidence string
	Note       string
	Rate       *float64
}

// Events is a set of the kinds of event that a Stream can report.
type Events uint8

// The kinds of event.
const (
	Connects Events = 1 << iota
	Disconnects
	Subscribes
	Unsubscribes
	Refusals
	Deliveries

	eventKinds = iota

	// A source must report these to know that a session, or a subscription, still exists.
	SessionEvents      = Connects | Disconnects
	SubscriptionEvents = SessionEvents | Subscribes | Unsubscribes
)

func (e Events) has(all Events) bool { return e&all == all }
