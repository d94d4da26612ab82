package evidence

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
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
	x.topics = gather(x.topics, topic)
	r.entry.view = nil
}

// gather falls back on # for a client that publishes under too many first levels.
func gather(topics []string, name string) []string {
	topics, fits := topic.Gather(topics, name, model.MaxTopics)
	if !fits {
		topics, _ = topic.Gather(topics, "#", model.MaxTopics)
	}
	return topics
}

// HasWill states the topic of a connection's will, which is empty if it has none.
func (s *Source) HasWill(name, topic string) {
	s.lock()
	defer s.unlock()
	if r := s.find(name); r != nil {
		r.more().will = new(strings.Clone(topic))
		r.entry.view = nil
	}
}

func (x *extra) fillWrites(s *model.Session) {
	s.Will = cmp.Or(s.Will, x.will)
	if x.wire != nil {
		s.Will = cmp.Or(s.Will, x.wire.Will)
	}
	if s.Topics == nil {
		s.Topics = x.topics
		return
	}
	for _, name := range x.topics {
		s.Topics = gather(s.Topics, name)
	}
}

// lastSession is what is known of a client that has left.
func (r *record) lastSession(publishes []model.Published) *model.Session {
	s := &model.Session{ID: r.entry.name, Address: r.address, User: r.user, Anonymous: r.anonymous, Bridge: r.bridge, Gone: true, Publishes: publishes}
	if r.extra != nil {
		r.extra.fillWrites(s)
	}
	return s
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
