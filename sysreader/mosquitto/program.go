package mosquitto

import (
	"slices"

	"mqttaudit/sysreader/broker"
)

// Program is how Mosquitto is found on its machine.
var Program = &broker.Program{
	Title: "Mosquitto", Command: "mosquitto", User: "mosquitto", ImageUser: 1883,
	Place: func(l broker.Launch, place *broker.ConfigPlace) {
		place.Path = l.Last("-c", "--config-file")
		place.Verbose = slices.Contains(l, "-v") || slices.Contains(l, "--verbose")
	},
	ReadConfig:  ReadConfig,
	OnlyMQTT:    true,
	PortOptions: []string{"-p", "--port"},
}
