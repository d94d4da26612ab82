package model

import "time"

// Bridge is a link to another broker, whichever of the two opens it.
type Bridge struct {
	Name string `json:"name"`
	// Client is its session on this broker, if that is known.
	Client string `json:"client,omitempty"`
	Up     *bool  `json:"up"`
	// Since is when it came up or went down, and Line the evidence for that.
	Since time.Time `json:"since,omitzero"`
	Line  string    `json:"line,omitempty"`
	// Topics is empty if nothing shows what it carries.
	Topics []BridgeTopic `json:"topics,omitempty"`
}

// Down reports whether the bridge is known not to be connected.
func (b *Bridge) Down() bool { return b.Up != nil && !*b.Up }

// BridgeTopic is what a bridge carries, as this broker sees it.
type BridgeTopic struct {
	Filter string `json:"filter"`
	In     bool   `json:"in"`
	Out    bool   `json:"out"`
	QoS    int    `json:"qos"`
	// Line is its line of configuration, if that was read.
	Line string `json:"line,omitempty"`
}
