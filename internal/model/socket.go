package model

import "time"

// Socket is what the kernel counts of a client's open connection. Its bytes are
// all that TCP carried, TLS included. Sent and received are the broker's view.
type Socket struct {
	// SentBytes and ReceivedBytes are counted since it connected.
	SentBytes     uint64 `json:"sent_bytes"`
	ReceivedBytes uint64 `json:"received_bytes"`
	// SentRate is in bytes a second, over the last minute at most.
	SentRate *float64 `json:"sent_rate"`
	// QueuedBytes have been written, and the client has not yet taken them.
	QueuedBytes uint64 `json:"queued_bytes"`
	// BacklogSeconds is how long QueuedBytes has stayed high.
	BacklogSeconds float64 `json:"backlog_seconds,omitempty"`
	// StalledSeconds is how long the client has taken none of them.
	StalledSeconds float64 `json:"stalled_seconds,omitempty"`
	// Explained is the share of its bytes that its filters account for.
	Explained *float64 `json:"explained"`
	// ShareOfSite is SentRate over the rate at which all clients publish; nil if too little is known of that.
	ShareOfSite *float64 `json:"share_of_site,omitempty"`
	// PublishesNamed is set if the client's Publishes and its control packets account for the bytes that it sent.
	PublishesNamed bool `json:"publishes_named,omitempty"`
	// Connection is never the same for two connections, on any machine. It is empty if that cannot be ensured.
	Connection string `json:"-"`
	// Recent is the last minute at most, and Quiet the time since it was last sent more than it sent.
	Recent Period `json:"-"`
	Quiet  Period `json:"-"`
	// MayCompress is set if a message can take fewer bytes than its payload, as on a WebSocket.
	MayCompress bool `json:"-"`
}

// Period is the bytes of a connection over some time, pings left out.
type Period struct {
	From, To       time.Time
	Sent, Received uint64
}

// Stalled reports whether the client has stopped reading. A nil Socket has not.
func (s *Socket) Stalled() bool { return s != nil && s.StalledSeconds >= 4 }

// Backlogged reports whether the backlog has outlasted any burst. A nil Socket has none.
func (s *Socket) Backlogged() bool { return s != nil && s.BacklogSeconds >= 5 }

// Remembered is what an earlier run knew of a connection. The history stores it as JSON.
type Remembered struct {
	// Seen is when that run last looked.
	Seen time.Time `json:"seen"`
	// ID is empty if the client was not known for certain. Since is when it connected.
	ID         string             `json:"id,omitempty"`
	Since      time.Time          `json:"since,omitzero"`
	User       string             `json:"user,omitempty"`
	Protocol   string             `json:"protocol,omitempty"`
	Persistent *bool              `json:"persistent,omitempty"`
	Bridge     bool               `json:"bridge,omitempty"`
	Filters    []RememberedFilter `json:"filters,omitempty"`
}

// RememberedFilter is a filter that a connection had. Only an inferred one has a Confidence.
type RememberedFilter struct {
	Filter     string    `json:"filter"`
	QoS        *int      `json:"qos,omitempty"`
	Since      time.Time `json:"since"`
	SinceExact bool      `json:"since_exact,omitempty"`
	Confidence string    `json:"confidence,omitempty"`
	Narrowest  string    `json:"narrowest,omitempty"`
}

// HistorySource is the name under which what is Remembered counts as evidence.
const HistorySource = "history"
