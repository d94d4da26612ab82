package mosquitto

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

var statByTopic = map[string]model.Stat{
	"subscriptions/count":        model.StatSubscriptions,
	"shared_subscriptions/count": model.StatShared,
	"clients/connected":          model.StatConnected,
	"clients/total":              model.StatSessions,
	"publish/messages/received":  model.StatReceived,
	"publish/messages/sent":      model.StatSent,
	"publish/messages/dropped":   model.StatDropped,
	"retained messages/count":    model.StatRetained,
	"load/publish/received/1min": model.StatReceivedLastMinute,
	"store/messages/count":       model.StatStored,
}

// manyMessages is fewer than it takes to fill a connection's buffers, and more than a tick brings.
const manyMessages = 200

// topicReader reads $SYS/broker/.
type topicReader struct {
	*broker.Listener
	log       *logReader
	known     bool             // the version says Mosquitto; others use like names for other things
	early     []broker.Message // counts that came before the version
	startedAt time.Time
	// The messages in this tick, and in the one before.
	thisTick, lastTick int
}

func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return (&topicReader{Listener: s, log: newLogReader(s.Source)}).read
}

func (s *topicReader) read(m broker.Message) bool {
	name, ok := strings.CutPrefix(m.Topic, "$SYS/broker/")
	if !ok {
		return false
	}
	s.thisTick++
	if kind, ok := strings.CutPrefix(name, "log/"); ok {
		s.logLine(kind, m)
		return true
	}
	stat, counted := statByTopic[name]
	switch version, isMosquitto := strings.CutPrefix(m.Payload, "mosquitto version "); {
	case name == "version" && isMosquitto:
		s.recognise(version)
	case counted && s.known:
		s.Count(stat, m)
		if stat == model.StatDropped && !m.Retained {
			s.noteDrops(m)
		}
	case counted && len(s.early) < len(statByTopic):
		s.early = append(s.early, m)
	case name == "uptime" && s.known:
		s.uptime(m)
	}
	return false
}

func (s *topicReader) recognise(version string) {
	identity.Identify(s.Store, version)
	s.known = true
	for _, m := range s.early {
		s.read(m)
	}
	s.early = nil
}

// noteDrops takes drops for this connection's own if it can have been full. The
// line that would say so is dropped with the rest.
func (s *topicReader) noteDrops(m broker.Message) {
	if s.thisTick+s.lastTick >= manyMessages || s.SharesConnection() {
		s.Source.Break(m.At, model.EventsDropped, "")
		s.Source.ForgetCounts(model.StatSessions, model.StatSubscriptions, model.StatShared)
	}
}

// uptime is the one value sent at every tick, and the first; the others come only when they change.
func (s *topicReader) uptime(m broker.Message) {
	seconds, err := strconv.Atoi(strings.TrimSuffix(m.Payload, " seconds"))
	if err != nil {
		return
	}
	s.Source.Count(evidence.Reading{Stat: model.StatUptime, Value: int64(seconds)})
	started := m.At.Add(-time.Duration(seconds) * time.Second)
	if m.Retained { // it is up to a tick old, which makes the start seem later
		s.startedAt = cmp.Or(s.startedAt, started)
		return
	}
	s.lastTick = s.thisTick
	s.thisTick = 0
	s.Source.Tick()
	s.Source.Uptime(started)
	if !s.startedAt.IsZero() && !s.LostAt.IsZero() && started.Sub(s.startedAt) > time.Second {
		s.Source.StartedUnseen(s.LostAt)
	}
	s.startedAt = started
	s.LostAt = time.Time{}
}

func (s *topicReader) logLine(kind string, m broker.Message) {
	if !s.known {
		s.recognise("")
	}
	s.Source.Expect(evidence.SubscriptionEvents)
	_, text := s.log.stamps.Split(m.Payload)
	switch {
	case s.log.isTruncated(text):
		s.log.truncatedLine(m.At, text, kind == "M/subscribe")
	case kind == "M/subscribe":
		s.log.clientLine(m.At, text, evidence.Subscribes)
	case kind == "M/unsubscribe":
		s.log.clientLine(m.At, text, evidence.Unsubscribes)
	default:
		n := parseNotice(text)
		s.log.bridgeLine(m.At, text, n)
		s.log.apply(m.At, n)
	}
}
