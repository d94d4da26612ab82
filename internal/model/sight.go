package model

import (
	"cmp"
	"slices"
	"time"
)

// Sight is the kinds of event that a Stream reports for every client.
type Sight uint8

// The kinds of event.
const (
	SeesConnects Sight = 1 << iota
	SeesSubscribes
	SeesRefusals
	// ListsDeparted keeps clients in the result after they leave.
	ListsDeparted
)

// sightLog is what a source reports, and since when. An epoch is the time
// between two loads of the broker's settings, and the first is 1.
type sightLog struct {
	sight Sight
	epoch int
	// The epochs since which they have been reported without a break; 0 if they are not.
	subscribesFrom, refusalsFrom int
	// The epoch that began with no shared subscription on the broker; 0 if none is known to have.
	sharesEpoch int
	// When this epoch began, and when that of subscribesFrom did; zero for the first.
	began, subscribesSince time.Time
}

// Sees declares kinds of event that the source has shown it reports.
func (s *Source) Sees(sight Sight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sight |= sight
	if sight&SeesSubscribes != 0 && s.subscribesFrom == 0 {
		s.subscribesFrom, s.subscribesSince = s.epoch, s.began
	}
	if sight&SeesRefusals != 0 && s.refusalsFrom == 0 {
		s.refusalsFrom = s.epoch
	}
}

// Reconfigured states that the broker has loaded its settings, so that the source
// must show anew what it reports. An epoch with no subscribe is no break: logs
// are rotated with a reload, and a day may well have none.
func (s *Source) Reconfigured(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sight&SeesRefusals == 0 {
		s.refusalsFrom = 0
	}
	s.sight &^= SeesSubscribes | SeesRefusals
	s.epoch, s.began = s.epoch+1, at
}

// SharesEnded states that the broker is starting, and will load its settings but no shared subscription.
func (s *Source) SharesEnded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sharesEpoch = s.epoch + 1
}

// seesShares reports whether every shared subscription in force was made in sight.
func (s *Source) seesShares() bool {
	return s.following && s.sight&SeesSubscribes != 0 && s.subscribesFrom <= s.sharesEpoch
}

// seesWhole reports whether every subscribe of the session has been in sight.
func (v view) seesWhole() bool {
	return v.whole && v.src.sight&SeesSubscribes != 0 && v.src.subscribesFrom <= v.wholeEpoch
}

// maxUnwatched is how long a long audit takes evidence from its start to hold.
const maxUnwatched = 15 * time.Minute

// current reports whether a source's account is of the present: it is live and
// would show a change, or it is a snapshot from just before the audit. The broker's
// counts cannot vouch for any other, as they stay the same when one thing replaces another.
func (m *merger) current(s *Source, sight Sight) bool {
	if s.following {
		return s.sight&sight != 0
	}
	return s.kind != Stream && m.start.Sub(s.through) < copySlack && m.now.Sub(s.through) < maxUnwatched
}

// watchedSince reports whether a live source would have shown any subscribe since a time.
func (m *merger) watchedSince(t time.Time) bool {
	return slices.ContainsFunc(m.sources, func(s *Source) bool {
		return s.following && s.sight&SeesSubscribes != 0 && !cmp.Or(s.subscribesSince, s.from).After(t)
	})
}
