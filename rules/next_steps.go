package rules

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// These word the way to see more, and name no source that is in use.

// captureStep is ifNone while there is no capture, and else what the one in use lacks.
func (p *Pass) captureStep(ifNone, otherwise string) string {
	if p.Coverage.Uses("capture") {
		return otherwise
	}
	return ifNone
}

// ageStep is the way to learn how long a filter has been held.
func (p *Pass) ageStep() string {
	switch {
	case p.Coverage.HasHistory || p.Coverage.Uses(model.HistorySource):
		return "The history will tell, once it is older than `long_lived`."
	case p.Coverage.Uses("log"):
		return "The log does not show its subscribe: keep a --history for longer than `long_lived`."
	}
	return "Pass a log that reaches back to its subscribe with --log, or keep a --history for longer than `long_lived`."
}

// samplingStep is the way to sample more topics' QoS. On MQTT 3.1.1 that takes a second connection.
func (p *Pass) samplingStep() string {
	hasExactID := slices.ContainsFunc(p.Clients, func(c model.Client) bool { return c.Self && !strings.HasPrefix(c.ID, model.IDPrefix) })
	if hasExactID && p.Broker.Protocol == "3.1.1" {
		return "let the auditor choose its own client IDs, or use MQTT 5"
	}
	return "listen for longer"
}
