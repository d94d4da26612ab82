package vernemq

import (
	"strings"

	"mqttaudit/sysreader/broker"
)

// newTopicReader reads $SYS/NODE/, which has only totals. They come every 20 s, and are not retained.
func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	countRefusals := s.RefusalCounter()
	counters := map[string]func(broker.Message){
		"mqtt/subscribe/error":      countRefusals,
		"mqtt/subscribe/auth/error": countRefusals,
		"queue/message/drop":        s.DropCounter(),
	}
	return func(m broker.Message) bool {
		rest, ok := strings.CutPrefix(m.Topic, "$SYS/")
		node, name, _ := strings.Cut(rest, "/")
		if count := counters[name]; ok && count != nil && strings.Contains(node, "@") {
			identity.Identify(s.Store, "")
			count(m)
		}
		return false
	}
}
