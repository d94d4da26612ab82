package model

import (
	"cmp"
	"time"
)

// IDPrefix starts every client ID that the auditor makes up.
const IDPrefix = "mqttaudit"

// Client is a Session, with the figures and the role that it has in one Snapshot.
type Client struct {
	*Session
	Received *uint64 `json:"received"`
	DeliveryRate
	Role        string `json:"role"`
	Owner       string `json:"owner,omitempty"`
	RoleGuessed bool   `json:"role_guessed,omitempty"`
	// Auditor marks another mqttaudit that the policy knows.
	Auditor bool `json:"auditor,omitempty"`
	// Product is the stock product that it looks like. That says nothing of whose it is.
	Product string `json:"product,omitempty"`
}

// Session is a connection or a stored session. Snapshots share it until the evidence changes.
// Its small fields stand together, as a site may have 100,000 of these.
type Session struct {
	ID         string `json:"id"` // empty if only the address is known
	Address    string `json:"address"`
	User       string `json:"user,omitempty"`
	Protocol   string `json:"protocol,omitempty"`
	Connected  *bool  `json:"connected"`
	Persistent *bool  `json:"persistent"` // the session outlives the connection
	// Since is when it connected or, if it is offline, when it left.
	Since time.Time `json:"since,omitzero"`
	// Port is that of the listener that it last came in by; zero if that is not known.
	Port uint16 `json:"port,omitempty"`
	// Anonymous is set if it is known to have given no user name. Otherwise an empty User is unknown.
	Anonymous bool `json:"anonymous,omitempty"`
	// Resumes is set if it connected with the Clean flag off.
	Resumes bool `json:"-"`
	// Gone marks a client that has left and kept no session. It is listed if a capture shows it, or it was Contested.
	Gone bool `json:"gone,omitempty"`
	// Presumed marks a session that may have ended without a trace.
	Presumed bool `json:"presumed,omitempty"`
	Self     bool `json:"self"`
	Bridge   bool `json:"bridge,omitempty"`
	// AllSubscriptionsSeen is set if subscribes were in sight since its session began.
	AllSubscriptionsSeen bool `json:"all_subscriptions_seen,omitempty"`
	// DeliveriesSeen is set if a source shows each one, and so the Replays.
	DeliveriesSeen bool `json:"deliveries_seen,omitempty"`
	Dropping       bool `json:"dropping,omitempty"` // the broker said that it drops for this client
	// QueueRises is over how many polls in a row Queued has grown.
	QueueRises    int32     `json:"queue_rises,omitempty"`
	DroppingSince time.Time `json:"dropping_since,omitzero"`
	Queued        *int64    `json:"queued"`
	Dropped       *int64    `json:"dropped"`
	Replays
	Resubscribes *Resubscribes `json:"resubscribes,omitempty"`
	// Takeovers is the length of the latest run of them, which ended at TakenOver.
	Takeovers int       `json:"takeovers,omitempty"`
	TakenOver time.Time `json:"taken_over,omitzero"`
	Wire      *Wire     `json:"wire,omitempty"`
	Socket    *Socket   `json:"socket,omitempty"`
	// Publishes is the branches that it publishes to, from any source.
	Publishes []Published `json:"publishes,omitempty"`
	// Topics covers what a log shows it publishing to, on any connection, in at most MaxTopics filters.
	Topics []string `json:"-"`
	// Will is the topic of its will: empty if it has none, and nil if that is not known.
	Will *string `json:"-"`
	// Sources names the evidence for it.
	Sources []string `json:"sources"`
}

// Replays is the retained messages that a client was sent on subscribing.
type Replays struct {
	Snapshots        int    `json:"snapshots,omitempty"`
	RetainedMessages uint64 `json:"retained_messages,omitempty"`
	RetainedBytes    uint64 `json:"retained_bytes,omitempty"`
}

// Name is the client's ID, or else its address.
func (c *Session) Name() string { return cmp.Or(c.ID, c.Address) }

// TakeoverGap is the longest pause in a run of takeovers. A poor link also
// causes them, but a keep-alive or more apart.
const TakeoverGap = time.Minute

// TakeoverLoop is the shortest run of takeovers that chance does not explain.
const TakeoverLoop = 3

// Contested reports whether two programs seem to share the ID.
func (c *Session) Contested() bool { return c.Takeovers >= TakeoverLoop }

// Online reports whether the client is known to be connected.
func (c *Session) Online() bool { return c.Connected != nil && *c.Connected }

// Offline reports whether the client is known not to be connected.
func (c *Session) Offline() bool { return c.Connected != nil && !*c.Connected }
