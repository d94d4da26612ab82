package mosquitto

import (
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
)

// account sets a PUBLISH line against what the clients are owed.
func (d *debugReader) account(at time.Time, verb, id string, f publishFields) {
	switch {
	case verb == "Received" && f.topic != "" && !f.repeat:
		d.source.Distributed(at, id, f.topic)
	case verb == "Sending":
		d.source.Sent(at, id, evidence.Message{Topic: f.topic, QoS: f.qos, Retained: d.isReplay(at, id, f), Repeat: f.repeat})
	}
}

func (d *debugReader) isReplay(at time.Time, id string, f publishFields) bool {
	return f.retain && id == d.lastSubscriber && at.Sub(d.subscribedAt) <= time.Second
}

// acknowledged reads "ID (Mid: 1, RC:0)".
func (d *debugReader) acknowledged(at time.Time, text string) {
	if end := strings.LastIndex(text, " (Mid: "); end > 0 {
		d.source.Acknowledged(at, text[:end])
	}
}

// parseTooLarge reads "too large outgoing PUBLISH for ID (N bytes)".
func parseTooLarge(text string) notice {
	n := between(tooLarge, text, "too large outgoing PUBLISH for ", " bytes)")
	end := strings.LastIndex(n.client.ID, " (")
	if end < 0 {
		return notice{}
	}
	n.bytes, _ = strconv.Atoi(n.client.ID[end+len(" ("):])
	n.client.ID = n.client.ID[:end]
	return n
}
