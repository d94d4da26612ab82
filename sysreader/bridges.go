package sysreader

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/mosquitto"
)

// ReadBridges reads the bridges that a broker's configuration has it open, as far as that can be read.
func ReadBridges(place broker.ConfigPlace) []evidence.BridgeSetup {
	return mosquitto.ReadBridges(place)
}
