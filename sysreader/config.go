package sysreader

import (
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/mosquitto"
)

// ReadConfig reads a broker's configuration with its includes. With an error it returns what
// could be read, which may lead to other evidence but is none itself. No error quotes a line.
func ReadConfig(place broker.ConfigPlace) (broker.Config, error) { return mosquitto.ReadConfig(place) }
