package evidence

import (
	"slices"
	"time"

	"mqttaudit/internal/model"
)

// PublishedBy adds one message to the branches that a client publishes to.
func (s *Source) PublishedBy(stamp time.Time, name, topic string, qos byte) {
	s.lock()
	defer s.unlock()
	r := s.find(name)
	if !r.known() { // a client that publishes sends no pings, so nothing else may show it
		r = s.active(name, s.date(stamp))
	}
	x := r.more()
	if x.denied {
		s.accept(name, topic)
	}
	x.publishes = model.AddPublished(slices.Clone(x.publishes), topic, int(qos)) // Snapshots share the old list
	r.entry.view = nil
}

// ForgetPublished is for a new connection, whose settings may be others.
func (s *Source) ForgetPublished(name string) {
	s.lock()
	defer s.unlock()
	if r := s.find(name); r != nil && r.extra != nil {
		r.extra.publishes = nil
		r.entry.view = nil
	}
}
