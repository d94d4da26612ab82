package model

import (
	"strings"
	"time"

	"mqttaudit/internal/topic"
)

// Cloud is what is known of a metered broker from its host name. A zero limit is none.
// Its methods take nil for any other broker.
type Cloud struct {
	// Name is for people.
	Name string `json:"name"`
	// Events is the filters on which it describes its clients, in place of $SYS/#.
	Events []string `json:"-"`
	// BilledBytes is how much of a message is billed as one.
	BilledBytes int `json:"billed_bytes"`
	// MaxRate and MaxByteRate are the most that it sends one connection in a second.
	MaxRate     int `json:"max_rate"`
	MaxByteRate int `json:"max_byte_rate,omitempty"`
	// ConnectEvery is the least time between connects with one client ID. The others are for one connection.
	ConnectEvery, SubscribeEvery, PingEvery time.Duration `json:"-"`
	// MaxFilters is how many one connection may hold.
	MaxFilters int `json:"-"`
	// RetainedOnlyExact is set if a wildcard is sent no retained messages.
	RetainedOnlyExact bool `json:"retained_only_exact,omitempty"`
	// HashSkipsParent is set if a/# does not match a, against [MQTT-4.7.1-2].
	HashSkipsParent bool `json:"hash_skips_parent,omitempty"`
}

// SkipsParent reports whether a topic or path lies just above a filter's #, on a broker where that matches nothing.
func (c *Cloud) SkipsParent(filter, path string) bool {
	return c != nil && c.HashSkipsParent && strings.HasSuffix(filter, "/#") && !strings.HasSuffix(path, "#") &&
		strings.Count(path, "/") == strings.Count(filter, "/")-1
}

// Match is topic.Match as this broker has it.
func (c *Cloud) Match(filter, name string) bool {
	return topic.Match(filter, name) && !c.SkipsParent(filter, name)
}

// Covers is topic.Covers as this broker has it.
func (c *Cloud) Covers(wide, narrow string) bool {
	return topic.Covers(wide, narrow) && !c.SkipsParent(wide, narrow)
}

// Overlap is topic.Overlap as this broker has it.
func (c *Cloud) Overlap(a, b string) bool {
	return topic.Overlap(a, b) && !c.SkipsParent(a, b) && !c.SkipsParent(b, a)
}

// WithholdsRetained reports whether a path is sent no retained messages.
func (c *Cloud) WithholdsRetained(path string) bool {
	return c != nil && c.RetainedOnlyExact && topic.HasWildcard(path)
}
