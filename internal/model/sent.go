package model

import (
	"slices"
	"strings"
	"time"
)

// MaxSent is how many of a captured client's topics are kept.
const MaxSent = 32

// SharePrefix is for subscribing. A message that is published under it reaches no member of the group.
const SharePrefix = "$share/"

// Sent is a topic that a captured client published to, whatever the broker made of it.
type Sent struct {
	Topic       string
	Messages    int
	First, Last time.Time
}

// PauseSeconds is the mean time between its messages.
func (s Sent) PauseSeconds() float64 {
	return s.Last.Sub(s.First).Seconds() / float64(max(1, s.Messages-1))
}

// AddSent counts a message in place, and copies the topic.
func AddSent(list []Sent, name string, at time.Time) []Sent {
	if i := slices.IndexFunc(list, func(s Sent) bool { return s.Topic == name }); i >= 0 {
		list[i].Messages++
		list[i].Last = at
		return list
	}
	if len(list) == MaxSent {
		return list
	}
	return append(list, Sent{strings.Clone(name), 1, at, at})
}
