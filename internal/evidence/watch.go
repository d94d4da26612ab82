package evidence

import (
	"time"

	"mqttaudit/internal/model"
)

// An epoch is a stretch of a source with no break in it, and no change to the
// broker's settings. Records are dated by epoch, as a log's times may be absent
// or run backwards. The first is 1; a record that was never certain has 0.
type epoch int32

// watch is which kinds of event a source reports, and since when. What a broker
// logs can change at every reload, so each epoch must show each kind anew.
type watch struct {
	epoch epoch
	began instant // this epoch
	// shown is the kinds seen in this epoch, ever in any, and always those that need no showing.
	shown, ever, always Events
	// expected is the kinds that the source is read for.
	expected Events
	// For each kind, the first of the epochs that have all shown it, and when that began.
	from  [eventKinds]epoch
	since [eventKinds]instant
	// unbroken is the first epoch after the latest break.
	unbroken epoch
	// noShared is the epoch that began with no shared subscription out of sight, if one is known to have.
	noShared epoch
	// restored is the epoch that began with a checkpoint, if one did.
	restored epoch
	// empty is the epoch that began with no session on the broker, if one is known to have.
	empty    epoch
	sawStart bool
	// reopened is set from a reload until the next event.
	reopened bool
}

func newWatch() watch {
	w := watch{unbroken: 1}
	w.next(0, ^Events(0))
	return w
}

// next begins an epoch, from which on the lost kinds must be observed afresh.
func (w *watch) next(at instant, lost Events) {
	w.epoch++
	w.began = at
	for kind := range eventKinds {
		if lost.has(1 << kind) {
			w.from[kind], w.since[kind] = w.epoch, at
		}
	}
}

// start returns from when all of some kinds have been reported.
func (w *watch) start(events Events) (from epoch, since instant) {
	for kind := range eventKinds {
		if events.has(1 << kind) {
			from, since = max(from, w.from[kind]), max(since, w.since[kind])
		}
	}
	return from, since
}

// covers reports whether some kinds are reported now, and have been since an epoch.
func (w *watch) covers(events Events, e epoch) bool {
	from, _ := w.start(events)
	return w.shown.has(events) && e >= from
}

// Shows states that the source has just proved that it reports some kinds of
// event. Reporting an event does that for its own kind.
func (s *Source) Shows(events Events) {
	s.lock()
	defer s.unlock()
	s.shows(events)
}

func (s *Source) shows(events Events) {
	first := s.watch.ever == 0 || events&^s.watch.ever&Subscribes != 0
	s.watch.reopened = false
	s.watch.shown |= events
	s.watch.ever |= events
	if first {
		s.wantMark()
	}
}

// AlwaysShows declares kinds of event that no setting of the broker can hide from the source.
func (s *Source) AlwaysShows(events Events) {
	s.lock()
	defer s.unlock()
	s.watch.always |= events
	s.shows(events)
}

// Expect declares kinds of event whose absence is worth a gap.
func (s *Source) Expect(events Events) {
	s.lock()
	defer s.unlock()
	s.watch.expected |= events
}

// Reopened states that the broker has opened its log anew. Any change of settings is stated apart.
func (s *Source) Reopened(stamp time.Time) {
	s.lock()
	defer s.unlock()
	s.date(stamp)
	s.watch.reopened = true
}

// Reconfigured states that the broker has loaded settings that may differ.
func (s *Source) Reconfigured(stamp time.Time) {
	s.lock()
	defer s.unlock()
	s.reconfigured(s.date(stamp))
}

func (s *Source) reconfigured(at instant) {
	s.watch.next(at, ^s.watch.shown)
	s.watch.empty = 0 // it may have added a bridge
	s.watch.shown = s.watch.always
	s.proof.missing = 0
	s.store.changes++
	s.wantMark()
}

// streamFacts is what a break in a stream of events affects.
const streamFacts = model.StateFacts | model.Connects | model.Deliveries

// Break states that events may have been missed. All that the source knew is
// only presumed from here on, and a new baseline is needed.
func (s *Source) Break(stamp time.Time, code model.GapCode, subject string) {
	s.lock()
	defer s.unlock()
	s.breakWith(model.Gap{Code: code, Subject: subject}, s.date(stamp))
}

// BreakWith is Break as of the latest event, for a gap that has its own words.
func (s *Source) BreakWith(g model.Gap) {
	s.lock()
	defer s.unlock()
	s.breakWith(g, s.date(time.Time{}))
}

func (s *Source) breakWith(g model.Gap, at instant) {
	if at == 0 {
		at = s.through
	}
	g.Affects |= streamFacts
	s.countGap(g, at)
	s.breakOff(at)
}

// BreakOff is Break for a live source that gives the gap itself.
func (s *Source) BreakOff() {
	s.lock()
	defer s.unlock()
	s.breakOff(instantNow())
}

func (s *Source) breakOff(at instant) {
	s.watch.next(at, ^Events(0))
	s.watch.unbroken = s.watch.epoch
	s.watch.shown = s.watch.always
	s.store.changes++
	s.wantMark()
}

// NextFile states that a log goes on in another file. Lines may be lost in between,
// unless it is the very next one, and the broker reloaded or stopped in order to change files.
func (s *Source) NextFile(name string, isNext bool) {
	s.lock()
	defer s.unlock()
	w := &s.watch
	seamless := isNext && (s.stopped || w.reopened || w.shown == 0)
	if !seamless && (w.ever != 0 || w.sawStart) {
		s.breakWith(model.Gap{Code: model.FileSkipped, Subject: name}, s.through)
	}
}

// Interrupted states that the source has stopped reporting. Its caller gives the gap.
func (s *Source) Interrupted() {
	s.lock()
	defer s.unlock()
	s.breakOff(instantNow())
	s.following = false
	s.proof = proof{everShown: s.proof.everShown}
	s.listing = listingState{}
	s.counts = counts{}
	for r := range s.records() {
		if r.status != ended {
			r.connected = nil
		}
	}
}

// Stopped states that the broker shut down. What it held then stays on record,
// as that is what a log that ends there is read for.
func (s *Source) Stopped(stamp time.Time) {
	s.lock()
	defer s.unlock()
	s.date(stamp)
	s.stopped = true
}

// Start is what is known of a broker's start.
type Start struct {
	// SavesLittle is set if the broker restores no shared subscription, and no session that had the Clean flag.
	SavesLittle bool
}

// Started states that the broker started. Stored sessions survive only if it
// saves them, which is not known. If it had not shut down, it may have restored
// an older state.
func (s *Source) Started(stamp time.Time, start Start) {
	s.lock()
	defer s.unlock()
	lastSeen := s.through
	at := s.date(stamp)
	if s.stopped || s.watch.ever == 0 && len(s.gaps) == 0 {
		s.reconfigured(at)
	} else {
		s.breakWith(model.Gap{Code: model.BrokerCrashed}, at)
	}
	s.stopped = false
	s.watch.sawStart = true
	if start.SavesLittle {
		s.watch.noShared = s.watch.epoch
	}
	for r := range s.records() {
		r.restart(lastSeen, start)
	}
}

// StartedUnseen states that the broker started again after a time, while the source was interrupted.
func (s *Source) StartedUnseen(after time.Time) {
	s.lock()
	defer s.unlock()
	s.store.changes++
	for r := range s.records() {
		if r.status != ended && r.at <= instantOf(after) {
			r.restart(instantOf(after), Start{})
			r.connected = nil // it may be back already
		}
	}
}

// uptimeSlack allows for an uptime that counts whole seconds, and a log's clock that is a little off.
const uptimeSlack = 15 * time.Second

// Uptime states when the broker started, by its own account.
func (s *Source) Uptime(started time.Time) {
	s.lock()
	defer s.unlock()
	at := instantOf(started).add(-uptimeSlack)
	if at.sub(s.store.started).Abs() > uptimeSlack/2 {
		s.store.started = at
	}
}

// floor is the time before which a stream's word is void: the broker has started
// since, and the source does not report starts.
func (s *Source) floor() instant {
	if s.watch.sawStart {
		return 0
	}
	return s.store.started
}
