package broker

import "strings"

const statePrefix, stateSuffix = "$SYS/broker/connection/", "/state"

// StateTopic is where the state of a connection is announced.
func StateTopic(id string) string { return statePrefix + id + stateSuffix }

// StateID is the connection whose state a topic has, or empty for any other topic.
func StateID(name string) string {
	rest, isConnection := strings.CutPrefix(name, statePrefix)
	id, isState := strings.CutSuffix(rest, stateSuffix)
	if !isConnection || !isState {
		return ""
	}
	return id
}
