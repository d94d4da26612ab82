package evidence

import (
	"cmp"
	"time"

	"mqttaudit/internal/model"
)

const (
	// maxSkew is how far a source's clock may be off before it is corrected and reported.
	maxSkew = 10 * time.Second
	// stampSlack allows for stamps that count whole seconds.
	stampSlack = 2 * time.Second
)

// clock is how a live source's time relates to this machine's.
type clock struct {
	// A source that was interrupted is followed anew.
	followedAt, firstFollowedAt instant
	// skew is how far its stamps are ahead, once a mark has shown it.
	skew     time.Duration
	measured bool
	// corrected is how much of that has been taken off the events from before followedAt.
	corrected time.Duration
	// lag is how late its events come as a rule. A source that can tell gives readUntil too.
	lag       time.Duration
	readUntil instant
}

func (s *Source) startClock(now instant, lag time.Duration) {
	if ahead := s.through.sub(now); ahead > maxSkew {
		s.correct(ahead, s.through+1)
	}
	s.clock.followedAt = now
	s.clock.firstFollowedAt = cmp.Or(s.clock.firstFollowedAt, now)
	s.clock.lag = lag
}

// measureClock compares the stamp on one of the auditor's marks with when it was made.
func (s *Source) measureClock(stamp, made instant) {
	if stamp == 0 {
		return
	}
	s.clock.skew = stamp.sub(made)
	if !s.clock.measured && (s.clock.skew.Abs() > maxSkew || s.clock.corrected != 0) {
		s.correct(s.clock.skew, s.clock.followedAt+1)
	}
	s.clock.measured = true
}

// correct moves the times before a limit, so that they are as if stamped by this machine.
func (s *Source) correct(skew time.Duration, limit instant) {
	by := s.clock.corrected - skew
	s.clock.corrected = skew
	move := func(times ...*instant) {
		for _, t := range times {
			if *t != 0 && *t < limit {
				*t = min(t.add(by), limit-1)
			}
		}
	}
	move(&s.from, &s.through)
	for kind := range s.watch.since {
		move(&s.watch.since[kind])
	}
	for i := range s.gaps {
		ended := instantOf(s.gaps[i].Ended)
		move(&ended)
		s.gaps[i].Ended = ended.time()
	}
	for _, refusal := range s.refusals.subscribes {
		move(&refusal.at)
	}
	for _, d := range s.refusals.denials {
		move(&d.first, &d.last)
	}
	for _, e := range s.refusals.ejections {
		move(&e.first, &e.last)
	}
	for r := range s.records() {
		move(&r.began, &r.at, &r.since, &r.cleared)
		if r.extra != nil {
			move(&r.extra.takenOver, &r.extra.droppingSince)
		}
		for _, f := range r.filters.list {
			move(&f.began, &f.at, &f.since)
		}
		s.store.touch(r.entry)
	}
	s.setGap(model.Gap{Code: model.ClockDiffers, Seconds: skew.Seconds()})
}

// noteDelay doubts the counts that were compared while an event was still on its way.
func (s *Source) noteDelay(stamp, now instant) {
	if stamp == 0 || !s.clock.measured {
		return
	}
	happened := stamp.add(-s.clock.skew)
	if now.sub(happened) > s.clock.lag+stampSlack {
		s.store.forgetCountsSince(happened.add(-stampSlack))
	}
}

// ReadUntil states that the source has reported every event before a time.
func (s *Source) ReadUntil(at time.Time) {
	s.lock()
	defer s.unlock()
	s.clock.readUntil = instantOf(at)
}

// caughtUp reports whether the events before a time can be taken to have arrived.
func (s *Source) caughtUp(with, now instant) bool {
	return now.sub(with) >= s.clock.lag && (s.clock.readUntil == 0 || s.clock.readUntil >= with)
}
