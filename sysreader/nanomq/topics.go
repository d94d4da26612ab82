package nanomq

import (
	"strings"

	"mqttaudit/sysreader/broker"
)

// newTopicReader reads connects and disconnects, which moved to client_status in 0.24.1.
func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return func(m broker.Message) bool {
		name, ok := strings.CutPrefix(m.Topic, "$SYS/brokers/")
		if !ok || name != "connected" && name != "disconnected" && !strings.HasPrefix(name, "client_status/") {
			return false
		}
		var e clientRow
		if !m.DecodeEvent(&e) || e.ID == "" {
			return true
		}
		identity.Identify(s.Store, "")
		switch {
		case name == "disconnected" || e.Status == "offline":
			s.Source.Disconnected(m.At, e.ID)
		case strings.Trim(e.Code, "0") != "": // the connect was refused
		case name == "connected" || e.Status == "online":
			s.Source.Connected(m.At, e.client(), e.Clean.set)
		}
		return true
	}
}
