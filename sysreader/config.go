package sysreader

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/mosquitto"
)

// ReadConfig reads a broker's configuration with its includes. With an error it returns what
// could be read, which may lead to other evidence but is none itself. No error quotes a line.
func ReadConfig(place broker.ConfigPlace) (broker.Config, error) { return mosquitto.ReadConfig(place) }

// WatchConfig returns a function that reads a broker's configuration, states to a Poll source what that
// proves or why it cannot, and returns what is on disk. The logs that are read later tell it of each reload.
func WatchConfig(source *evidence.Source, place broker.ConfigPlace) (refresh func() broker.Config) {
	return mosquitto.NewConfiguration(source, place).Refresh
}

// WatchRules is WatchConfig for a place that has only a file of access rules.
func WatchRules(source *evidence.Source, place broker.ConfigPlace) (refresh func()) {
	return mosquitto.WatchRules(source, place)
}
