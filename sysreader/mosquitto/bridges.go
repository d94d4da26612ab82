package mosquitto

import (
	"cmp"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// ReadBridges reads the bridges of a configuration, with the lines that define them.
func ReadBridges(place broker.ConfigPlace) (list []evidence.BridgeSetup) {
	r := newConfigReader(place)
	if place.Path != "" {
		r.readFile(place.Path)
	}
	if len(r.bridges) == 0 {
		return nil
	}
	lines := bridgeLines(place, r.config.Files)
	for _, b := range r.bridges[:min(len(r.bridges), model.MaxBridges)] {
		if own := lines[b.Name]; len(own) > len(b.Topics) { // or else the file has just been edited
			list = append(list, b.setup(place, own))
		}
	}
	return list
}

// bridgeLines has each bridge's connection line, and then its topic lines. Those hold no secret.
func bridgeLines(place broker.ConfigPlace, files []string) map[string][]string {
	lines := map[string][]string{}
	for _, file := range files {
		data, _ := place.ReadFile(file, maxConfigSize)
		name := ""
		for i, line := range strings.Split(string(data), "\n") {
			option, value := firstWord(line)
			if option == "connection" {
				name, _ = firstWord(value)
			}
			if option == "connection" || option == "topic" {
				lines[name] = append(lines[name], access.Line{File: file, Number: i + 1, Text: strings.TrimSpace(line)}.String())
			}
		}
	}
	return lines
}

func (b *bridgeSection) setup(place broker.ConfigPlace, lines []string) evidence.BridgeSetup {
	setup := evidence.BridgeSetup{IDsGuessed: b.RemoteID == ""}
	bridge := b.finish(place)
	setup.Bridge = model.Bridge{
		Name: b.Name, Client: bridge.LocalID, Start: b.start, Definition: lines[0], HearsItself: !b.tryPrivate && !b.v5,
	}
	for i, t := range b.Topics {
		setup.Topics = append(setup.Topics, model.BridgeTopic{Filter: t.Filter, In: t.In, Out: t.Out, QoS: t.QoS, Line: lines[i+1]})
	}
	if b.notifies {
		setup.StateID = broker.StateID(cmp.Or(b.stateTopic, broker.StateTopic(bridge.RemoteID)))
	}
	return setup
}
