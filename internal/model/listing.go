package model

import (
	"cmp"
	"time"
)

// Listing is the broker's sessions at one moment.
type Listing struct {
	Clients []Client
	// Subscriptions may leave Since zero, and name clients that Clients lacks.
	Subscriptions []Subscription
	// Omits says, as a sentence, which sessions are missing; empty if none is.
	Omits string
	// Short is set if another listing might have had them, so that absence ends nothing.
	Short bool
}

type listingState struct {
	omits string
	// When the last two complete listings were taken.
	latest, previous time.Time
}

// List states what the broker holds. What two complete listings in a row lack
// has ended: paging through a changing table can skip a row once.
func (s *Source) List(at time.Time, l Listing) {
	s.lock(at)
	defer s.mu.Unlock()
	for _, c := range l.Clients {
		ses := s.session(c.Name())
		if c.Received != nil && (ses.Received == nil || *c.Received < *ses.Received) {
			ses.baseline, ses.countedFrom = *c.Received, at
		}
		if c.Queued != nil && ses.Queued != nil && *c.Queued > *ses.Queued {
			c.QueueRises = ses.QueueRises + 1
		}
		c.Dropping = c.Dropping || c.Dropped != nil && ses.Dropped != nil && *c.Dropped > *ses.Dropped
		ses.Client, ses.at, ses.countedTo, ses.missed = c, at, at, false
	}
	for _, sub := range l.Subscriptions {
		ses := s.session(sub.Client)
		ses.at, ses.Gone, ses.missed = at, false, false
		h := s.hold(ses, sub.Filter)
		sub.Client, sub.Since = "", cmp.Or(sub.Since, at)
		if h.state == inForce && h.Since.Before(sub.Since) {
			sub.Since, sub.SinceExact = h.Since, h.SinceExact
		}
		*h = held{Subscription: sub, at: at}
	}
	s.listing.omits = l.Omits
	if l.Omits == "" {
		s.listing.previous, s.listing.latest = s.listing.latest, at
	} else {
		s.listing.previous, s.listing.latest = time.Time{}, time.Time{}
	}
	s.endMissing(at, !l.Short)
}

func (s *Source) endMissing(at time.Time, complete bool) {
	for _, ses := range s.sessions {
		for _, h := range ses.subs {
			switch {
			case h.state != inForce || !h.at.Before(at):
			case !complete:
				h.stale = true
			case h.missed:
				h.state, h.at = removed, at
				s.ended()
			default:
				h.missed = true
			}
		}
		switch {
		case ses.Gone || !ses.at.Before(at):
		case !complete:
			ses.Connected, ses.Presumed = nil, true
		case ses.missed:
			ses.Connected, ses.Gone, ses.at = no, true, at
			s.ended()
		default:
			ses.missed = true
		}
	}
}
