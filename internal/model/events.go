package model

import (
	"strings"
	"time"

	"mqttaudit/internal/show"
	"mqttaudit/internal/wire"
)

const (
	// reconnectGrace is how soon a client must subscribe again, after losing its
	// session, to keep the filter's age. A forgotten laptop on a poor link would
	// otherwise look new for ever.
	reconnectGrace = 5 * time.Minute
	// stayTime is how long a refused client must stay to have carried on. Logs count whole seconds.
	stayTime = 2 * time.Second
	// maxFormer is how many of a client's past addresses can name a connection in a capture.
	maxFormer = 4
)

// Connected states that a client connected, with this Clean flag. A source that
// has already reported the end of an evicted connection sets c.Takeovers.
func (s *Source) Connected(at time.Time, c Client, clean bool) {
	s.lock(at)
	defer s.mu.Unlock()
	ses := s.session(c.Name())
	evicts := ses.Online() || c.Takeovers > 0
	if c.Takeovers, c.TakenOver = ses.Takeovers, ses.TakenOver; evicts {
		if at.Sub(c.TakenOver) > TakeoverGap {
			c.Takeovers = 0
		}
		c.Takeovers, c.TakenOver = c.Takeovers+1, at
	}
	if ses.Online() {
		s.disconnect(at, ses)
	}
	if clean {
		s.clear(at, ses)
		ses.whole, ses.wholeEpoch = true, s.epoch
	}
	for _, h := range ses.subs {
		if h.state == dormant {
			h.state, h.Presumed = inForce, true
		}
	}
	if c.ID != "" {
		c.ID = ses.ID
	}
	c.Address, c.User = strings.Clone(c.Address), strings.Clone(c.User)
	c.Connected, c.Since, c.Received, c.Wire = yes, at, ses.Received, ses.Wire
	if ses.epoch = s.epoch; ses.Address != "" {
		ses.former = append(ses.former[max(0, len(ses.former)-maxFormer+1):], ses.Address)
	}
	c.Replays, ses.replayed = ses.Replays, false
	ses.Client, ses.at, ses.connectedAt, ses.clean = c, at, at, clean
}

// Resumed states whether the broker had a session for a client that has just connected.
func (s *Source) Resumed(at time.Time, name string, present bool) {
	s.lock(at)
	defer s.mu.Unlock()
	ses := s.sessions[name]
	if ses == nil || ses.clean {
		return
	}
	if !present {
		s.clear(at, ses)
		ses.whole, ses.wholeEpoch = true, s.epoch
	}
	for _, h := range ses.subs {
		h.Presumed = false
	}
}

// Disconnected states that a client's connection ended.
func (s *Source) Disconnected(at time.Time, name string) {
	s.lock(at)
	defer s.mu.Unlock()
	s.disconnect(at, s.session(name))
	s.ended()
}

func (s *Source) disconnect(at time.Time, ses *session) {
	for _, r := range ses.refused {
		r.Stayed = r.Stayed || at.Sub(r.At) >= stayTime
	}
	ses.Connected, ses.Since, ses.at, ses.refused = no, at, at, nil
	switch {
	case ses.Persistent != nil && *ses.Persistent:
	case ses.Persistent != nil:
		s.clear(at, ses)
		ses.Gone = true
	case ses.clean: // an MQTT 5 log line does not give the expiry, so go by the Clean flag
		ses.Gone = true
		for _, h := range ses.subs {
			if h.state == inForce {
				h.state, h.at = dormant, at
			}
		}
	default:
		ses.Presumed = true
	}
}

// clear ends all of a session's subscriptions.
func (s *Source) clear(at time.Time, ses *session) {
	ses.cleared = at
	for _, h := range ses.subs {
		if h.state == inForce {
			h.at = at
		}
		h.state = max(h.state, lost)
	}
}

// Expired states that the broker discarded a session.
func (s *Source) Expired(at time.Time, name string) {
	s.lock(at)
	defer s.mu.Unlock()
	ses := s.session(name)
	ses.Persistent = no
	s.disconnect(at, ses)
	s.ended()
}

// Restarted states that the broker started anew. Stored sessions survive only
// if it saves them, which is not known.
func (s *Source) Restarted(at time.Time) {
	s.lock(at)
	defer s.mu.Unlock()
	s.stopped = false
	for _, ses := range s.sessions {
		if ses.Online() && !at.IsZero() && ses.at.After(at) { // the restart was noticed late
			continue
		}
		if !ses.Offline() {
			s.disconnect(at, ses)
		}
		ses.Presumed = !ses.Gone
		for _, h := range ses.subs {
			h.Presumed = true
		}
	}
}

// Interrupted states that the source has stopped reporting, so that what it
// knew may no longer hold.
func (s *Source) Interrupted(at time.Time) {
	s.lock(at)
	defer s.mu.Unlock()
	s.following, s.from, s.listing, s.sharesEpoch = false, time.Time{}, listingState{}, 0
	for _, ses := range s.sessions {
		if ses.Gone {
			continue
		}
		ses.Connected, ses.Presumed, ses.whole = nil, true, false
		for _, h := range ses.subs {
			h.stale = true
		}
	}
}

// active returns the session of a client that has just done something.
func (s *Source) active(at time.Time, name string) *session {
	ses := s.session(name)
	if !ses.Online() {
		ses.Connected, ses.Gone, ses.Presumed, ses.Since, ses.whole = yes, false, false, time.Time{}, false
	}
	ses.at = at
	return ses
}

// Subscribed states that a filter was granted.
func (s *Source) Subscribed(at time.Time, sub Subscription) {
	s.lock(at)
	defer s.mu.Unlock()
	h := s.hold(s.active(at, sub.Client), sub.Filter)
	sub.Since, sub.SinceExact = at, !at.IsZero()
	if h.state == inForce || h.state != removed && at.Sub(h.at) <= reconnectGrace {
		sub.Since, sub.SinceExact = h.Since, h.SinceExact
	}
	if r := s.refusals[key{sub.Client, sub.Filter}]; r != nil {
		r.Granted = true
	}
	sub.Client, sub.Filter = "", h.Filter
	*h = held{Subscription: sub, at: at}
}

// Infer replaces the filters that are inferred for a client, which it has held since at least this time.
func (s *Source) Infer(since time.Time, name string, subs []Subscription) {
	s.lock(since)
	defer s.mu.Unlock()
	ses := s.session(name)
	for filter, h := range ses.subs {
		if h.Inferred {
			delete(ses.subs, filter)
			s.subs--
		}
	}
	for _, sub := range subs {
		sub.Since = since
		h := s.hold(ses, sub.Filter)
		if *h = (held{Subscription: sub, at: s.through}); ses.Gone { // it stays if another source knows that the session does
			h.state, h.at = dormant, ses.at
		}
	}
}

// Unsubscribed states that a client gave up a filter.
func (s *Source) Unsubscribed(at time.Time, name, filter string) {
	s.lock(at)
	defer s.mu.Unlock()
	h := s.hold(s.active(at, name), filter)
	h.state, h.at = removed, at
	s.ended()
}

// Refused states that a filter was refused; code is nil if it is not known.
func (s *Source) Refused(at time.Time, name, filter string, code *wire.Code) {
	s.lock(at)
	defer s.mu.Unlock()
	r := s.refusals[key{name, filter}]
	if r == nil {
		if len(s.refusals) == maxRefusals {
			s.Gap(GapLimit, "more than "+show.Count(maxRefusals)+" different refusals; the rest are left out")
			return
		}
		r = &SubscribeRefusal{Client: strings.Clone(name), Filter: strings.Clone(filter)}
		s.refusals[key{r.Client, r.Filter}] = r
	}
	r.At, r.Code, r.Granted = at, code, false
	r.Count++
	if ses := s.sessions[name]; ses != nil && ses.Online() && len(ses.refused) < 100 {
		ses.refused = append(ses.refused, r)
	}
}

// RefusedLogin adds the user name that the evidence gives with a refusal.
func (s *Source) RefusedLogin(name, filter, login string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.refusals[key{name, filter}]; r != nil {
		r.User = strings.Clone(login)
	}
}

// Denied states that a login or a publish was refused.
func (s *Source) Denied(d Denial) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.denials[d]
	if kept == nil {
		if len(s.denials) == maxRefusals {
			return
		}
		d.Client, d.Topic = strings.Clone(d.Client), strings.Clone(d.Topic)
		kept = new(d)
		s.denials[d] = kept
	}
	kept.Count++
}

// CarriedOn states that a client went on with its work, as by pinging.
func (s *Source) CarriedOn(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ses := s.sessions[name]; ses != nil {
		for _, r := range ses.refused {
			r.Stayed = true
		}
	}
}

// Seen states that a client is connected, though its connect was not in sight.
func (s *Source) Seen(at time.Time, name string) {
	s.lock(at)
	defer s.mu.Unlock()
	s.active(at, name)
}

// Delivered states that the broker sent a client messages.
func (s *Source) Delivered(at time.Time, name string, messages uint64) {
	s.lock(at)
	defer s.mu.Unlock()
	ses := s.session(name)
	if !ses.Online() {
		if messages > 0 && ses.Offline() && at.Sub(ses.Since) <= time.Second {
			return // Mosquitto sends the news of a broken connection down that connection
		}
		s.active(at, name)
	}
	if ses.at = at; ses.Received == nil {
		ses.Received, ses.countedFrom = new(uint64), s.from
		if ses.Since.After(s.from) {
			ses.countedFrom = ses.Since
		}
	}
	*ses.Received += messages
}

// Replayed states that a client was sent a retained message on subscribing.
func (s *Source) Replayed(name string, payloadBytes uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ses := s.session(name)
	if !ses.replayed {
		ses.Snapshots++
	}
	ses.replayed, ses.RetainedMessages, ses.RetainedBytes = true, ses.RetainedMessages+1, ses.RetainedBytes+payloadBytes
}

// Describe lets a source add details to a client, online or not.
func (s *Source) Describe(at time.Time, name string, add func(*Client)) {
	s.lock(at)
	defer s.mu.Unlock()
	add(&s.session(name).Client)
}
