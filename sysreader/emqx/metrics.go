package emqx

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// maxNodes is far more than a cluster has.
const maxNodes = 1000

// The metrics that an audit uses, as the API names them.
const (
	queueFull = "delivery.dropped.queue_full"
	tooLarge  = "delivery.dropped.too_large"
	// denied counts each publish and each filter.
	denied = "authorization.deny"
	// answeredDenied leaves out QoS 0, and everything under `deny_action = disconnect`.
	answeredDenied = "packets.publish.auth_error"
	// refused counts the SUBACKs that hold a failure.
	refused    = "packets.subscribe.error"
	subscribes = "packets.subscribe.received"
	subacks    = "packets.suback.sent"
)

var metricNames = []string{queueFull, tooLarge, denied, answeredDenied, refused, subscribes, subacks}

// metrics is one reading of a node's counts since it started.
type metrics map[string]int64

func (m metrics) whole() bool { return len(m) == len(metricNames) }

// node tells denied publishes from refused subscribes, which EMQX counts together.
type node struct {
	name            string
	last            metrics
	publishesDenied int64
}

// nodeIn finds or adds a node. It is nil if there are too many.
func nodeIn(nodes map[string]*node, name string) *node {
	if nodes[name] == nil && len(nodes) < maxNodes {
		nodes[name] = &node{name: name}
	}
	return nodes[name]
}

func (n *node) read(m metrics, v version) []evidence.Total {
	rise := func(name string) int64 { return m[name] - n.last[name] }
	switch {
	case n.last == nil || rise(denied) < 0 || rise(subscribes) < 0: // it has restarted
		n.publishesDenied = m[answeredDenied]
	case rise(subscribes) == 0 && rise(subacks) == 0: // nothing else can have been denied
		n.publishesDenied += rise(denied)
	default:
		n.publishesDenied += rise(answeredDenied)
	}
	n.last = m
	totals := []evidence.Total{
		{Stat: model.StatDropped, Node: n.name, Value: m[queueFull] + m[tooLarge]},
		{Stat: model.StatDenied, Node: n.name, Value: m[denied]},
		{Stat: model.StatPublishesDenied, Node: n.name, Value: n.publishesDenied},
	}
	if v.countsRefusals() {
		totals = append(totals, evidence.Total{Stat: model.StatRefusals, Node: n.name, Value: m[refused]})
	}
	return totals
}
