package sysreader

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

var mosquittoStats = map[string]model.Stat{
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

// mosquittoSys reads $SYS/broker/.
type mosquittoSys struct {
	*Sys
	log       *mosquittoLog
	known     bool      // the version says Mosquitto; others use like names for other things
	early     []message // counts that came before the version
	startedAt time.Time
	// lately is the messages in this tick and in the one before.
	lately [2]int
}

func mosquittoTopics(s *Sys) func(message) bool {
	return (&mosquittoSys{Sys: s, log: newMosquittoLog(s.source)}).read
}

func (s *mosquittoSys) read(m message) bool {
	name, ok := strings.CutPrefix(m.topic, "$SYS/broker/")
	if !ok {
		return false
	}
	s.lately[0]++
	if kind, ok := strings.CutPrefix(name, "log/"); ok {
		s.logLine(kind, m)
		return true
	}
	stat, counted := mosquittoStats[name]
	switch version, isMosquitto := strings.CutPrefix(m.payload, "mosquitto version "); {
	case name == "version" && isMosquitto:
		s.recognise(version)
	case counted && s.known:
		s.count(stat, m)
		if stat == model.StatDropped && !m.retained {
			s.noteDrops(m)
		}
	case counted && len(s.early) < len(mosquittoStats):
		s.early = append(s.early, m)
	case name == "uptime" && s.known:
		s.uptime(m)
	}
	return false
}

func (s *mosquittoSys) recognise(version string) {
	mosquitto.identify(s.store, version)
	s.known = true
	for _, m := range s.early {
		s.read(m)
	}
	s.early = nil
}

// noteDrops takes drops for this connection's own if it can have been full. The
// line that would say so is dropped with the rest.
func (s *mosquittoSys) noteDrops(m message) {
	if s.lately[0]+s.lately[1] >= manyMessages || s.SharesConnection() {
		s.source.Break(m.at, model.EventsDropped, "")
		s.source.ForgetCounts(model.StatSessions, model.StatSubscriptions, model.StatShared)
	}
}

// uptime is the one value sent at every tick, and the first; the others come only when they change.
func (s *mosquittoSys) uptime(m message) {
	seconds, err := strconv.Atoi(strings.TrimSuffix(m.payload, " seconds"))
	if err != nil {
		return
	}
	s.source.Count(evidence.Reading{Stat: model.StatUptime, Value: int64(seconds)})
	started := m.at.Add(-time.Duration(seconds) * time.Second)
	if m.retained { // it is up to a tick old, which makes the start seem later
		s.startedAt = cmp.Or(s.startedAt, started)
		return
	}
	s.lately = [2]int{0, s.lately[0]}
	s.source.Tick()
	s.source.Uptime(started)
	if !s.startedAt.IsZero() && !s.lostAt.IsZero() && started.Sub(s.startedAt) > time.Second {
		s.source.StartedUnseen(s.lostAt)
	}
	s.startedAt, s.lostAt = started, time.Time{}
}

func (s *mosquittoSys) logLine(kind string, m message) {
	if !s.known {
		s.recognise("")
	}
	s.source.Expect(evidence.SubscriptionEvents)
	_, text := s.log.stamps.cut(m.payload)
	switch {
	case s.log.isCut(text):
		s.log.cutLine(m.at, text, kind == "M/subscribe")
	case kind == "M/subscribe":
		s.log.clientLine(m.at, text, evidence.Subscribes)
	case kind == "M/unsubscribe":
		s.log.clientLine(m.at, text, evidence.Unsubscribes)
	default:
		s.log.apply(m.at, parseNotice(text))
	}
}
