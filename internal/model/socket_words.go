package model

import (
	"cmp"

	"mqttaudit/internal/show"
)

// Pings and the edges of a run always leave a few bytes over. Unexplained bytes
// are worth a word from this share, and from this many a second.
const (
	notableShare = 0.1
	notableRate  = 50
)

// Rate is the bytes a second that the client is sent, or 0 if that is unknown.
func (s *Socket) Rate() float64 {
	if s == nil || s.SentRate == nil {
		return 0
	}
	return *s.SentRate
}

// CompareSent orders connections by what they are sent now, and then in all. Nil is the least.
func (s *Socket) CompareSent(other *Socket) int {
	total := func(s *Socket) uint64 {
		if s == nil {
			return 0
		}
		return s.SentBytes
	}
	return cmp.Or(cmp.Compare(s.Rate(), other.Rate()), cmp.Compare(total(s), total(other)))
}

// CompareLoad orders clients by what they are sent. Bytes come first, as they need no filter to be known.
func (c *Client) CompareLoad(other *Client) int {
	return cmp.Or(cmp.Compare(c.Socket.Rate(), other.Socket.Rate()), cmp.Compare(c.Value(), other.Value()), c.Socket.CompareSent(other.Socket))
}

// RateWords is the rate at which the client is sent bytes, or "?".
func (s *Socket) RateWords() string {
	if s.SentRate == nil {
		return "?"
	}
	return show.Bytes(*s.SentRate) + "/s"
}

// Accounted reports whether nearly all its bytes are known to be explained.
func (s *Socket) Accounted() bool { return s.Explained != nil && 1-*s.Explained < notableShare }

// UnexplainedWords is empty unless a notable part of its bytes is unexplained.
func (s *Socket) UnexplainedWords() string {
	if s.Explained == nil || s.Accounted() || (1-*s.Explained)*s.Rate() < notableRate {
		return ""
	}
	return show.Percent(1-*s.Explained) + " of its bytes unexplained"
}

// BacklogWords is empty unless it is Backlogged.
func (s *Socket) BacklogWords() string {
	if !s.Backlogged() {
		return ""
	}
	return show.Bytes(float64(s.QueuedBytes)) + " backlog for " + show.Seconds(s.BacklogSeconds)
}

// InferredWords says that a filter is inferred, and how surely. It is empty for one that was read.
func (h *Holding) InferredWords() string {
	switch {
	case !h.Inferred:
		return ""
	case h.Confidence == "":
		return "inferred"
	}
	return "inferred, " + h.Confidence + " confidence"
}
