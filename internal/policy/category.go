package policy

import (
	"strings"

	"mqttaudit/internal/topic"
)

// Category is a set of the kinds of traffic that a topic's levels name.
type Category uint8

// The categories.
const (
	Command Category = 1 << iota
	Config
	Debug
	Telemetry
	Alarms
	Status
	// CommandInTelemetry is a command word below a telemetry word.
	CommandInTelemetry
)

// Categories is the words, as whole levels in any letter case, that name each
// kind of traffic. A list in the policy replaces the default one.
type Categories struct {
	Command   List `yaml:"command"`
	Config    List `yaml:"config"`
	Debug     List `yaml:"debug"`
	Telemetry List `yaml:"telemetry"`
	Alarm     List `yaml:"alarm"`
	Status    List `yaml:"status"`
}

func (c *Categories) words() map[string]Category {
	words := map[string]Category{}
	for _, kind := range []struct {
		Category
		given    List
		standard string
	}{
		{Command, c.Command, "cmd cmnd command commands set"},
		{Config, c.Config, "config cfg configuration settings"},
		{Debug, c.Debug, "debug dbg trace"},
		{Telemetry, c.Telemetry, "telemetry tele raw"},
		{Alarms, c.Alarm, "alarm alarms alert alerts event events fault faults"},
		{Status, c.Status, "status state heartbeat"},
	} {
		if kind.given == nil {
			kind.given = strings.Fields(kind.standard)
		}
		for _, word := range kind.given {
			words[strings.ToLower(word)] |= kind.Category
		}
	}
	return words
}

// Classify returns the categories of a topic. Sparkplug and $ topics have none:
// their shape is not the site's to choose.
func (p *Policy) Classify(name string) (found Category) {
	if topic.IsSparkplug(name) || topic.IsSystem(name) {
		return 0
	}
	for level := range strings.SplitSeq(name, "/") {
		if len(level) > p.longestWord {
			continue
		}
		kind := p.words[strings.ToLower(level)]
		if kind&Command != 0 && found&Telemetry != 0 {
			kind |= CommandInTelemetry
		}
		found |= kind
	}
	return found
}
