package vernemq

import (
	"strings"

	"mqttaudit/sysreader/broker"
)

// newTopicReader reads $SYS/NODE/, which has only totals.
func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	countRefusals := s.RefusalCounter()
	return func(m broker.Message) bool {
		rest, ok := strings.CutPrefix(m.Topic, "$SYS/")
		node, name, _ := strings.Cut(rest, "/")
		if ok && strings.Contains(node, "@") && (name == "mqtt/subscribe/error" || name == "mqtt/subscribe/auth/error") {
			identity.Identify(s.Store, "")
			countRefusals(m)
		}
		return false
	}
}
