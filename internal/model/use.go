package model

import (
	"iter"
	"time"

	"mqttaudit/internal/topic"
)

// MaxTopics is how many filters stand for the topics that one client published to.
const MaxTopics = 16

// UseKind is what a client did with a filter.
type UseKind string

// The kinds of use.
const (
	Holds     UseKind = "read"
	Publishes UseKind = "write"
	Wills     UseKind = "will"
)

// Use is something that a client did under a login, whose name is empty if it had none.
type Use struct {
	Username, Client string
	Kind             UseKind
	Filter           string
	Inferred         bool
}

// PastRights is a login's rights, without their use, as they were from one look to another.
type PastRights struct {
	Login
	First, Last time.Time
}

// HasLogin reports whether it is known which user name the client gave, or that it gave none.
func (c *Session) HasLogin() bool { return c.User != "" || c.Anonymous }

// Uses yields what each client with a known login holds and publishes, also those that have left, but not the auditor.
func (s *Snapshot) Uses() iter.Seq[Use] {
	return func(yield func(Use) bool) {
		for i := range s.Subscriptions {
			sub := &s.Subscriptions[i]
			c := s.Client(sub.Client)
			if c != nil && !c.Self && c.HasLogin() && !yield(Use{c.User, c.Name(), Holds, sub.Filter, sub.Inferred}) {
				return
			}
		}
		for c := range s.Sessions() {
			if c.Self || !c.HasLogin() {
				continue
			}
			for _, use := range c.Writes() {
				if !yield(use) {
					return
				}
			}
		}
	}
}

// Sessions yields the clients, and what is known of those that have left.
func (s *Snapshot) Sessions() iter.Seq[*Session] {
	return func(yield func(*Session) bool) {
		for i := range s.Clients {
			if !yield(s.Clients[i].Session) {
				return
			}
		}
		for _, d := range s.Departures {
			if d.Session != nil && s.Client(d.Client) == nil && !yield(d.Session) {
				return
			}
		}
	}
}

// Writes lists what the client published to, as finely as that is known, and its will.
func (c *Session) Writes() (list []Use) {
	add := func(kind UseKind, filter string, inferred bool) {
		list = append(list, Use{c.User, c.Name(), kind, filter, inferred})
	}
	topics := c.Topics
	if topics == nil && c.Wire != nil && len(c.Wire.Sent) < MaxSent {
		for _, sent := range c.Wire.Sent {
			topics = append(topics, sent.Topic)
		}
	}
	for _, name := range topics {
		add(Publishes, name, false)
	}
	for _, p := range c.Publishes {
		if topics == nil || !topic.HasWildcard(p.Branch) && !topic.MatchAny(topics, p.Branch) {
			add(Publishes, p.Branch, p.Inferred)
		}
	}
	if c.Will != nil && *c.Will != "" {
		add(Wills, *c.Will, false)
	}
	return list
}
