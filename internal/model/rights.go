package model

import "mqttaudit/internal/access"

// Rights is what the access rules let a client receive of one filter.
type Rights struct {
	access.Answer
	// These are the measured traffic that the filter matches and the rules withhold.
	WithheldTopics int     `json:"withheld_topics,omitempty"`
	WithheldRate   float64 `json:"withheld_rate,omitempty"`
	WithheldTopic  string  `json:"withheld_topic,omitempty"` // an example
}

// AccessRules answers for any client. It reports false if it cannot tell which rules are that client's.
type AccessRules interface {
	Subscribe(c *Session, filter string) (access.Answer, bool)
	Read(c *Session, path string) (access.Answer, bool)
	Write(c *Session, path string) (access.Answer, bool)
}
