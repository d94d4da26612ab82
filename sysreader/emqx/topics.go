package emqx

import (
	"slices"
	"strconv"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// topicReader reads $SYS/brokers/NODE/.
type topicReader struct {
	*broker.Listener
	countRefusals func(broker.Message)
	identified    bool
	version       version
	nodes         map[string]*node
	// arriving has the metrics of each node's current round. They come one by one, in no order.
	arriving map[*node]metrics
}

func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return (&topicReader{Listener: s, countRefusals: s.RefusalCounter(), nodes: map[string]*node{}, arriving: map[*node]metrics{}}).read
}

func (s *topicReader) read(m broker.Message) bool {
	rest, ok := strings.CutPrefix(m.Topic, "$SYS/brokers/")
	nodeName, name, _ := strings.Cut(rest, "/")
	switch {
	case !ok || !strings.Contains(nodeName, "@"): // an Erlang node's name; NanoMQ uses this branch too
	case name == "version":
		s.version, s.identified = identify(s.Store, m.Payload[:min(len(m.Payload), 40)]), true
		delete(s.arriving, s.nodes[nodeName]) // it starts each round
	case strings.HasPrefix(name, "metrics/") && !m.Retained:
		s.readMetric(nodeName, strings.ReplaceAll(strings.TrimPrefix(name, "metrics/"), "/", "."), m)
	case strings.HasPrefix(name, "clients/"):
		s.readEvent(name[strings.LastIndexByte(name, '/')+1:], m)
		return true
	}
	return false
}

func (s *topicReader) readMetric(nodeName, name string, m broker.Message) {
	value, err := strconv.ParseInt(m.Payload, 10, 64)
	if err != nil || !slices.Contains(metricNames, name) {
		return
	}
	if name == refused {
		s.countRefusals(m)
	}
	n := nodeIn(s.nodes, nodeName)
	if n == nil {
		return
	}
	if s.arriving[n] == nil {
		s.arriving[n] = metrics{}
	}
	round := s.arriving[n]
	round[name] = value
	if !round.whole() {
		return
	}
	delete(s.arriving, n)
	for _, total := range n.read(round, s.version) {
		s.Source.Total(total)
	}
}

// readEvent takes the client ID from the payload, because the topic has it unescaped.
func (s *topicReader) readEvent(kind string, m broker.Message) {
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
	if !s.identified {
		s.version, s.identified = identify(s.Store, ""), true
	}
	switch {
	case kind == "connected":
		c := evidence.Client{ID: e.ID, Address: e.IP, User: loginOf(e.User.Value), Protocol: broker.ProtocolOfLevel(e.Level.Value)}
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
