package evidence

import (
	"time"

	"mqttaudit/internal/topic"
)

// reconnectGrace is how soon a client must subscribe again, after losing its
// session, to keep the filter's age. A forgotten laptop on a poor link would
// otherwise look new for ever.
const reconnectGrace = 5 * time.Minute

// Subscribed states that a filter was granted.
func (s *Source) Subscribed(stamp time.Time, sub Subscription) {
	s.lock()
	defer s.unlock()
	s.report(Subscribes, sub.Client, sub.Filter, stamp)
	s.subscribe(s.date(stamp), sub)
}

// MayHold states that a client presumably has a filter, though no grant was in sight.
func (s *Source) MayHold(stamp time.Time, sub Subscription) {
	s.lock()
	defer s.unlock()
	sub.Presumed = true
	s.subscribe(s.date(stamp), sub)
}

func (s *Source) subscribe(at instant, sub Subscription) {
	known := s.find(sub.Client).known()
	r := s.active(sub.Client, at)
	s.store.touch(r.entry)
	f := r.filter(sub.Filter)
	r.noteResubscribe(f, at)
	r.dateFilter(f, at)
	f.hold(s, SubscriptionEvents, at)
	f.qos, f.options, f.remarks = sub.QoS, sub.Options, remarksOf(sub.Note, "")
	f.unsubscribed, f.inference = false, nil
	if sub.Presumed {
		f.epoch = 0
	}
	if sub.Presumed && !known {
		r.epoch = 0
	}
	if refusal := s.refusals.subscribes[key{sub.Client, sub.Filter}]; refusal != nil {
		refusal.granted = true
	}
}

// dateFilter sets the age of a filter that is being subscribed to.
func (r *record) dateFilter(f *filter, at instant) {
	if f.status > unlikely || f.since != 0 && !f.unsubscribed && at.sub(f.at) <= reconnectGrace {
		return
	}
	f.bankTime()
	// A session from before the evidence may have held it all along.
	w := &r.source.watch
	isNew := w.covers(Subscribes, r.sessionEpoch) || f.unsubscribed && w.covers(Subscribes, f.epoch)
	f.since, f.sinceExact = at, at != 0 && isNew
}

// bankTime adds the time for which an ended filter was last held to its earlier ones.
func (f *filter) bankTime() {
	if f.since != 0 && f.at > f.since {
		f.heldBefore += f.at.sub(f.since)
	}
	f.since = 0
}

// Unsubscribed states that a client gave up a filter.
func (s *Source) Unsubscribed(stamp time.Time, name, filter string) {
	s.unsubscribe(stamp, name, filter, ended)
}

// AskedToUnsubscribe states that a client asked to give up a filter, which the broker may have denied.
func (s *Source) AskedToUnsubscribe(stamp time.Time, name, filter string) {
	s.unsubscribe(stamp, name, filter, unlikely)
}

func (s *Source) unsubscribe(stamp time.Time, name, text string, to status) {
	s.lock()
	defer s.unlock()
	s.report(Unsubscribes, name, text, stamp)
	at := s.date(stamp)
	r := s.active(name, at)
	s.store.touch(r.entry)
	f := r.filter(text)
	if f.status == ended {
		f.bankTime()
	}
	f.status, f.epoch, f.at = min(f.status, to), s.watch.epoch, at
	f.unsubscribed = true
	if x := r.extra; x != nil && x.unexplained != nil && topic.Match(topic.Path(text), x.unexplained.topic) {
		x.unexplained = nil
	}
	s.noteEnd()
}

// Retract takes back what a client MayHold, when it turns out not to have been granted.
func (s *Source) Retract(name, text string) {
	s.lock()
	defer s.unlock()
	r := s.edit(name)
	s.filters -= r.filters.remove(func(f *filter) bool { return f.text == text && f.epoch == 0 })
}

// Holds reports whether a client may hold a filter, as far as the source knows.
func (s *Source) Holds(name, text string) bool {
	s.lock()
	defer s.unlock()
	r := s.find(name)
	if r == nil {
		return false
	}
	f := r.filters.find(text)
	return f != nil && f.status != ended
}

// Infer replaces the filters that are inferred for a client, from a connection that began at a time.
func (s *Source) Infer(since time.Time, name string, inferences []Inference) {
	s.lock()
	defer s.unlock()
	at := instantOf(since)
	if s.readsSockets() {
		s.store.inferOnSocket(name, at, inferences)
		return
	}
	r := s.edit(name)
	s.filters -= r.filters.remove(func(f *filter) bool { return f.inference != nil })
	if r.cleared > at {
		return
	}
	for _, inference := range inferences {
		f := r.filter(inference.Filter)
		f.claim = claim{status: held, epoch: s.watch.epoch, began: at, at: at}
		f.since, f.sinceExact = at, false
		f.qos, f.remarks, f.inference = inference.QoS, remarksOf(inference.Note, ""), &inference
	}
}
