package sysreader

import (
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

const (
	mosquittoPast = "For subscriptions made before the audit, pass the broker's log with --log FILE (if it had `log_type subscribe` then), " +
		"a capture with --sniff IFACE or --pcap FILE (it shows who draws now), or --snapshot FILE with a SIGUSR2 tree or mosquitto.db (SIGUSR1 saves it; it lacks clean sessions)."
	mosquittoLogLines = "Subscribe logging to $SYS is off. To see subscriptions as they are made, add these lines to mosquitto.conf and reload it with SIGHUP: " +
		"`log_dest topic`, `log_type error`, `log_type warning`, `log_type notice`, `log_type information`, `log_type subscribe`, `log_type unsubscribe`. "
)

var mosquitto = &product{
	name:           "mosquitto",
	limitsInFlight: true,
	advice: model.Advice{
		Subscriptions: mosquittoPast,
		Clients:       "Pass the broker's log with --log FILE; its default settings name every client that connects.",
		Refusals:      "Set `log_type all` and pass the log with --log FILE, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "With dynamic security, give the login a role of its own: `mosquitto_ctrl dynsec createRole <role:shell>`, " +
			"`mosquitto_ctrl dynsec addRoleACL <role:shell> subscribeLiteral <filter:shell> allow` and " +
			"`mosquitto_ctrl dynsec addClientRole <login:shell> <role:shell>`.",
	},
}

func init() {
	mosquitto.topics, mosquitto.log = mosquittoTopics, mosquittoFile
	register(mosquitto)
}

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

// mosquittoSys reads $SYS/broker/.
type mosquittoSys struct {
	*Sys
	log       *mosquittoLog
	known     bool      // the version says Mosquitto; others use like names for other things
	early     []message // counts that came before the version
	startedAt time.Time
}

func mosquittoTopics(s *Sys) func(message) bool {
	return (&mosquittoSys{Sys: s, log: newMosquittoLog(s.state, s.source)}).read
}

func (s *mosquittoSys) read(m message) bool {
	name, ok := strings.CutPrefix(m.topic, "$SYS/broker/")
	if !ok {
		return false
	}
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
	case counted && len(s.early) < len(mosquittoStats):
		s.early = append(s.early, m)
	case name == "uptime" && s.known:
		s.uptime(m)
	}
	return false
}

func (s *mosquittoSys) recognise(version string) {
	mosquitto.identify(s.state, version)
	s.known = true
	s.advise()
	for _, m := range s.early {
		s.read(m)
	}
	s.early = nil
}

// advise relies on the auditor's own subscribe being logged if any is.
func (s *mosquittoSys) advise() {
	s.state.Broker(func(b *model.Broker) {
		if b.Advice.Subscriptions = mosquittoPast; !s.log.subscribes {
			b.Advice.Subscriptions = mosquittoLogLines + mosquittoPast
		}
	})
}

// uptime is the one value sent at every tick; the others come only when they change.
func (s *mosquittoSys) uptime(m message) {
	seconds, err := strconv.Atoi(strings.TrimSuffix(m.payload, " seconds"))
	if err != nil {
		return
	}
	s.state.Count(model.Reading{Stat: model.StatUptime, Value: int64(seconds)})
	// A retained uptime is up to a tick old, which makes the start seem later.
	started := m.at.Add(-time.Duration(seconds) * time.Second)
	if !m.retained {
		s.state.CountsCurrent(m.at)
		if !s.startedAt.IsZero() && !s.lostAt.IsZero() && started.Sub(s.startedAt) > time.Second {
			s.source.Restarted(s.lostAt)
		}
		s.lostAt = time.Time{}
	}
	if !m.retained || s.startedAt.IsZero() {
		s.startedAt = started
	}
}

func (s *mosquittoSys) logLine(kind string, m message) {
	if !s.known {
		s.recognise("")
	}
	had := s.log.subscribes
	_, text := s.log.stamps.cut(m.payload)
	switch kind {
	case "M/subscribe":
		s.log.subscribe(m.at, text, true)
	case "M/unsubscribe":
		s.log.unsubscribe(m.at, text, true)
	default:
		s.log.notice(m.at, text)
	}
	if s.log.subscribes != had {
		s.advise()
	}
}
