package model

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

// Snapshot is all the evidence at one moment. It reads nothing live and never changes. A nil pointer means unknown.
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
	Visits        []Visit            `json:"visits,omitempty"`
	Ejections     []Ejection         `json:"ejections,omitempty"`
	Intake        Intake             `json:"intake,omitzero"`
	Departures    []Departure        `json:"departures,omitempty"`
	Bridges       []Bridge           `json:"bridges,omitempty"`
	Topics        []rates.Topic      `json:"topics"` // the busiest
	// Arrivals is when each filter that the policy expects last carried a message.
	Arrivals []rates.Arrival `json:"arrivals,omitempty"`
	// ByBranch divides the traffic at the first level where its topics part ways.
	ByBranch  []BranchTotal `json:"by_branch"`
	Timeline  []rates.Point `json:"timeline"`
	Bursts    []rates.Burst `json:"bursts"`
	Retained  *Retained     `json:"retained,omitempty"`
	Sparkplug *Sparkplug    `json:"sparkplug,omitempty"`
	// Access is nil if no access rules are known.
	Access *AccessReview `json:"access,omitempty"`

	// AllTopics yields every measured topic. A Result drops it, as it keeps a whole rates.View alive.
	AllTopics iter.Seq[rates.Topic] `json:"-"`
	// Senders is the clients whose sockets show that they publish, the heaviest first.
	Senders []Sender `json:"-"`
	// Rules is the access rules, or nil if they are not known. A saved result keeps only each subscription's Rights.
	Rules AccessRules `json:"-"`
}

// Branch is a filter that the auditor asked for, to measure its traffic.
type Branch struct {
	Filter   string     `json:"filter"`
	Measured bool       `json:"measured"`
	Code     *wire.Code `json:"code"` // of its SUBACK, if it had one
	Outcome  string     `json:"outcome"`
	// Hidden is nil unless the access rules keep some of its traffic from the auditor.
	Hidden *Hidden `json:"hidden,omitempty"`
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

// StillDropping reports whether the broker drops for a client now. A log says so
// only once for each connection, but the broker's count shows if it has stopped.
func (s *Snapshot) StillDropping(c *Client) bool {
	stopped := s.Coverage.Dropped != nil && *s.Coverage.Dropped == 0 && !c.DroppingSince.IsZero() && c.DroppingSince.Before(s.Start)
	return c.Dropping && !stopped
}

// MayBeStalled reports whether a client has a queue, on a broker whose counters are too old to show soon whether it moves.
func (s *Snapshot) MayBeStalled(c *Client) bool {
	return s.Broker.CounterAgeSeconds > 0 && c.Queued != nil && *c.Queued > 0
}

// Client finds a client by name, or returns nil.
func (s *Snapshot) Client(name string) *Client {
	i, ok := sort.Find(len(s.Clients), func(i int) int { return strings.Compare(name, s.Clients[i].Name()) })
	if !ok {
		return nil
	}
	return &s.Clients[i]
}

// SessionOf finds a client's session. For one that is not listed, it has only the name.
func (s *Snapshot) SessionOf(name string) *Session {
	if c := s.Client(name); c != nil {
		return c.Session
	}
	return &Session{ID: name}
}

// calmRate is a rate up to which a broker never needs to drop for the auditor.
const calmRate = 1000

// MayHaveLost reports whether the broker may have dropped messages for the auditor, going by these gaps too.
func (s *Snapshot) MayHaveLost(gaps []Gap) bool {
	named := slices.ContainsFunc(s.Clients, func(c Client) bool { return c.Self && c.Dropping })
	return named || s.DroppedUnderLoad() || slices.ContainsFunc(gaps, Gap.FellBehind)
}

// DroppedUnderLoad reports whether the broker dropped messages at a rate that the auditor may not have kept up with.
func (s *Snapshot) DroppedUnderLoad() bool {
	return s.Coverage.Dropped != nil && *s.Coverage.Dropped > 0 && s.Totals.PeakRate > calmRate
}

// Reach says how well the measured branches account for a filter's traffic.
func (s *Snapshot) Reach(measured []string, path string) Basis {
	switch {
	case s.Totals.Seconds == 0 || strings.HasPrefix(path, "$SYS"):
		return Unknown
	case slices.ContainsFunc(measured, func(branch string) bool { return s.Broker.Cloud.Covers(branch, path) }) && s.Totals.Overflow.Messages == 0:
		return Estimated
	case slices.ContainsFunc(measured, func(branch string) bool { return topic.Overlap(branch, path) }):
		return AtLeast
	}
	return Unknown
}
