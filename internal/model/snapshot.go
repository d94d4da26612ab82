package model

import (
	"cmp"
	"iter"
	"time"

	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// Snapshot is all the evidence at one moment. A nil pointer means unknown.
type Snapshot struct {
	Start  time.Time    `json:"start"`
	End    time.Time    `json:"end"` // "now" for every age
	Broker Broker       `json:"broker"`
	Totals rates.Totals `json:"totals"`
	// Branches is what was to be measured; empty if no traffic was.
	Branches []Branch `json:"branches"`
	Coverage Coverage `json:"coverage"`
	// Subscriptions is those in force, offline sessions' too, heaviest first.
	Subscriptions []Subscription     `json:"subscriptions"`
	Clients       []Client           `json:"clients"` // by name
	Refusals      []SubscribeRefusal `json:"refusals"`
	Denials       []Denial           `json:"denials"`
	Topics        []rates.Topic      `json:"topics"` // the busiest
	// ByBranch divides the traffic at the first level where its topics part ways.
	ByBranch  []BranchTotal `json:"by_branch"`
	Timeline  []rates.Point `json:"timeline"`
	Bursts    []rates.Burst `json:"bursts"`
	Retained  *Retained     `json:"retained,omitempty"`
	Sparkplug *Sparkplug    `json:"sparkplug,omitempty"`

	// AllTopics yields every measured topic. A Result drops it, as it keeps a whole rates.View alive.
	AllTopics iter.Seq[rates.Topic] `json:"-"`

	backlogs []backlog
}

// Broker is the broker, as it describes itself.
type Broker struct {
	URL      string `json:"url"`
	Product  string `json:"product"` // lower case
	Version  string `json:"version"`
	Protocol string `json:"protocol"` // of the probe: "5" or "3.1.1"
	Login    string `json:"login,omitempty"`
	// Ports is the listeners that its log names.
	Ports []uint16 `json:"-"`
	// Offline says why the probe is not connected just now.
	Offline      string        `json:"offline,omitempty"`
	Capabilities *Capabilities `json:"capabilities"` // MQTT 5 only
	// LimitsInFlight is set if by default it limits a client that sets no Receive Maximum.
	LimitsInFlight bool `json:"limits_in_flight,omitempty"`
	// Counters is what the broker counts, where it is understood.
	Counters map[Stat]int64 `json:"counters"`
	// Sys is the raw $SYS values.
	Sys    map[string]string `json:"sys"`
	Advice Advice            `json:"advice"`
}

// Capabilities is what an MQTT 5 CONNACK announces.
type Capabilities struct {
	MaxQoS          int     `json:"max_qos"`
	Retain          bool    `json:"retain"`
	Wildcards       bool    `json:"wildcards"`
	Shared          bool    `json:"shared_subscriptions"`
	SubscriptionIDs bool    `json:"subscription_identifiers"`
	ReceiveMaximum  *uint16 `json:"receive_maximum"`
	MaxPacketSize   *uint32 `json:"max_packet_size"`
}

// Advice is what to do on this kind of broker, in whole sentences.
type Advice struct {
	Subscriptions string `json:"subscriptions"` // to see those made before the audit
	Clients       string `json:"clients"`       // to name the clients
	Refusals      string `json:"refusals"`      // to see other clients' refusals
	Access        string `json:"access"`        // to let a login subscribe; a template for grant.Advice
}

// Branch is a filter that the auditor asked for, to measure its traffic.
type Branch struct {
	Filter   string     `json:"filter"`
	Measured bool       `json:"measured"`
	Code     *wire.Code `json:"code"` // of its SUBACK, if it had one
	Outcome  string     `json:"outcome"`
}

// Measured lists the filters whose traffic was counted.
func (s *Snapshot) Measured() (paths []string) {
	for _, b := range s.Branches {
		if b.Measured {
			paths = append(paths, b.Filter)
		}
	}
	return paths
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

// IDPrefix starts every client ID that the auditor makes up.
const IDPrefix = "mqttaudit"

// Client is a connection or a stored session.
type Client struct {
	ID        string `json:"id"` // empty if only the address is known
	Address   string `json:"address"`
	Connected *bool  `json:"connected"`
	// Gone marks a client that left during a capture and kept no session.
	Gone bool `json:"gone,omitempty"`
	// Presumed marks a session that may have ended without a trace.
	Presumed    bool   `json:"presumed,omitempty"`
	Self        bool   `json:"self"`
	Role        string `json:"role"`
	RoleGuessed bool   `json:"role_guessed,omitempty"`
	Owner       string `json:"owner,omitempty"`
	User        string `json:"user,omitempty"`
	Protocol    string `json:"protocol,omitempty"`
	Bridge      bool   `json:"bridge,omitempty"`
	Persistent  *bool  `json:"persistent"` // the session outlives the connection
	// Since is when it connected or, if it is offline, when it left.
	Since    time.Time `json:"since,omitzero"`
	Received *uint64   `json:"received"`
	DeliveryRate
	Queued        *int64    `json:"queued"`
	Dropped       *int64    `json:"dropped"`
	Dropping      bool      `json:"dropping,omitempty"` // the broker said that it drops for this client
	DroppingSince time.Time `json:"dropping_since,omitzero"`
	// QueueRises is over how many polls in a row Queued has grown.
	QueueRises int `json:"queue_rises,omitempty"`
	// DeliveriesSeen is set if a source shows each one. Snapshots then counts the
	// connections that were sent retained messages on subscribing.
	DeliveriesSeen bool `json:"deliveries_seen,omitempty"`
	Replays
	// Takeovers is the length of the latest run of them, which ended at TakenOver.
	Takeovers int       `json:"takeovers,omitempty"`
	TakenOver time.Time `json:"taken_over,omitzero"`
	// AllSubscriptionsSeen is set if subscribes were in sight since its session began.
	AllSubscriptionsSeen bool  `json:"all_subscriptions_seen,omitempty"`
	Wire                 *Wire `json:"wire,omitempty"`
	// Sources names the evidence for it.
	Sources []string `json:"sources"`

	current bool // its evidence is of the present
}

// Replays is the retained messages that a client was sent on subscribing.
type Replays struct {
	Snapshots        int    `json:"snapshots,omitempty"`
	RetainedMessages uint64 `json:"retained_messages,omitempty"`
	RetainedBytes    uint64 `json:"retained_bytes,omitempty"`
}

// Name is the client's ID, or else its address.
func (c *Client) Name() string { return cmp.Or(c.ID, c.Address) }

// TakeoverGap is the longest pause in a run of takeovers. A poor link also
// causes them, but a keep-alive or more apart.
const TakeoverGap = time.Minute

// Contested reports whether two programs seem to share the ID. One or two takeovers are no loop.
func (c *Client) Contested() bool { return c.Takeovers >= 3 }

// Online reports whether the client is known to be connected.
func (c *Client) Online() bool { return c.Connected != nil && *c.Connected }

// Offline reports whether the client is known not to be connected.
func (c *Client) Offline() bool { return c.Connected != nil && !*c.Connected }

// Subscription is a filter that a client holds.
type Subscription struct {
	Client string `json:"client"` // its Name
	Filter string `json:"filter"`
	QoS    *int   `json:"qos"`
	// Since is when it was made if SinceExact, and otherwise when it was first seen.
	Since      time.Time `json:"since"`
	SinceExact bool      `json:"since_exact"`
	DeliveryRate
	// Load is the measured traffic that the filter matches, and Share its part of all.
	Load  *rates.Load `json:"load"`
	Share *float64    `json:"share"`
	// An Inferred filter explains what the client was sent, with low, medium or
	// high Confidence. Narrowest is the least filter that would.
	Inferred   bool   `json:"inferred"`
	Confidence string `json:"confidence,omitempty"`
	Narrowest  string `json:"narrowest,omitempty"`
	Self       bool   `json:"self"`
	// Presumed marks one that may have ended without a trace.
	Presumed bool     `json:"presumed,omitempty"`
	Options  *Options `json:"options"`
	// Note is a caveat from the source, as a sentence.
	Note    string   `json:"note,omitempty"`
	Sources []string `json:"sources"`
	// Approval is the policy's entry for it, valid or not.
	Approval *Approval `json:"approval"`

	current bool // its evidence is of the present
	stale   bool // its source was cut off since, so it does not count as known
}

// Options is the MQTT 5 subscription options.
type Options struct {
	NoLocal           bool `json:"no_local"`
	RetainAsPublished bool `json:"retain_as_published"`
	RetainHandling    *int `json:"retain_handling"`
}

// Approval is an entry of the owner register.
type Approval struct {
	Client  string    `json:"client"` // a pattern
	Filter  string    `json:"filter"`
	Owner   string    `json:"owner"`
	Purpose string    `json:"purpose"`
	MaxRate float64   `json:"max_rate,omitempty"`
	Expires time.Time `json:"expires,omitzero"` // the last valid day
	// Fault says why it is not valid, such as "names no owner"; empty if it is.
	Fault string `json:"fault,omitempty"`
}

// Expired reports whether its last valid day is over, in the time zone of now.
func (a *Approval) Expired(now time.Time) bool {
	return !a.Expires.IsZero() && now.Format(time.DateOnly) > a.Expires.Format(time.DateOnly)
}

// Approved reports whether a valid approval covers the subscription.
func (s *Subscription) Approved() bool { return s.Approval != nil && s.Approval.Fault == "" }

// SubscribeRefusal is a filter that the broker refused a client, once or more.
type SubscribeRefusal struct {
	Client string     `json:"client"`
	User   string     `json:"user,omitempty"` // if the evidence of the refusal names it
	Filter string     `json:"filter"`
	Code   *wire.Code `json:"code"` // logs do not give it
	At     time.Time  `json:"at,omitzero"`
	Count  int        `json:"count"`
	// Stayed is set if the client carried on, and Granted if it got the filter later.
	Stayed  bool     `json:"stayed"`
	Granted bool     `json:"granted"`
	Self    bool     `json:"self"`
	Sources []string `json:"sources"`
}

// Denial is a login or a publish that the broker refused, once or more.
type Denial struct {
	Client string `json:"client"` // or its address, if the broker did not say
	// Topic is what it published to; empty for a login.
	Topic string    `json:"topic,omitempty"`
	Code  wire.Code `json:"code"`
	Count int       `json:"count"`
}

// StillDropping reports whether the broker drops for a client now. A log says so
// only once for each connection, but the broker's count shows if it has stopped.
func (s *Snapshot) StillDropping(c *Client) bool {
	stopped := s.Coverage.Dropped != nil && *s.Coverage.Dropped == 0 && !c.DroppingSince.IsZero() && c.DroppingSince.Before(s.Start)
	return c.Dropping && !stopped
}

// Client finds a client by name, or returns nil.
func (s *Snapshot) Client(name string) *Client {
	i, ok := findClient(s.Clients, name)
	if !ok {
		return nil
	}
	return &s.Clients[i]
}

// OptionsOf unpacks the options byte of an MQTT 5 SUBSCRIBE.
func OptionsOf(bits byte) *Options {
	return &Options{NoLocal: bits&4 != 0, RetainAsPublished: bits&8 != 0, RetainHandling: new(int(bits >> 4 & 3))}
}
