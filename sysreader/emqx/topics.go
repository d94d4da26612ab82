package emqx

import (
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// newTopicReader reads $SYS/brokers/NODE/.
func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	countRefusals := s.RefusalCounter()
	return func(m broker.Message) bool {
		rest, ok := strings.CutPrefix(m.Topic, "$SYS/brokers/")
		node, name, _ := strings.Cut(rest, "/")
		switch {
		case !ok || !strings.Contains(node, "@"): // an Erlang node's name; NanoMQ uses this branch too
		case name == "version":
			identity.Identify(s.Store, m.Payload[:min(len(m.Payload), 40)])
		case name == "metrics/packets/subscribe/error":
			countRefusals(m)
		case strings.HasPrefix(name, "clients/"):
			readEvent(s, name[strings.LastIndexByte(name, '/')+1:], m)
			return true
		}
		return false
	}
}

// readEvent takes the client ID from the payload, because the topic has it unescaped.
func readEvent(s *broker.Listener, kind string, m broker.Message) {
	var e struct {
		ID      string                 `json:"clientid"`
		User    broker.Lenient[string] `json:"username"`
		IP      string                 `json:"ipaddress"`
		Level   broker.Lenient[int]    `json:"proto_ver"`
		Clean   bool                   `json:"clean_start"`
		Expiry  *int64                 `json:"expiry_interval"`
		Reason  broker.Lenient[string] `json:"reason"`
		Topic   string                 `json:"topic"`
		Options subscriptionOptions    `json:"subopts"`
	}
	if !m.DecodeEvent(&e) || e.ID == "" {
		return
	}
	identity.Identify(s.Store, "")
	switch {
	case kind == "connected":
		c := evidence.Client{ID: e.ID, Address: e.IP, User: e.User.Value, Protocol: broker.ProtocolOfLevel(e.Level.Value)}
		if e.Expiry != nil {
			c.Persistent = new(*e.Expiry > 0)
		}
		s.Source.Connected(m.At, c, e.Clean)
	// The end of a replaced connection may be announced after its successor's start.
	case kind == "disconnected" && e.Reason.Value != "takenover" && e.Reason.Value != "discarded":
		s.Source.Disconnected(m.At, e.ID)
	case kind == "subscribed" && e.Topic != "":
		s.Source.Subscribed(m.At, e.Options.subscription(e.ID, e.Topic))
	case kind == "unsubscribed" && e.Topic != "":
		s.Source.Unsubscribed(m.At, e.ID, e.Topic)
	}
}
