package model

import (
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// Wire is what a capture shows of a client, summed over its connections.
type Wire struct {
	// From its last CONNECT: nil if that was not seen or MQTT 3 has no such
	// field, and 0 if the client left the property out.
	KeepAlive      *int    `json:"keep_alive"`
	CleanStart     *bool   `json:"clean_start"`
	SessionExpiry  *uint32 `json:"session_expiry"`
	ReceiveMaximum *uint16 `json:"receive_maximum"`
	MaxPacketSize  *uint32 `json:"max_packet_size"`
	Will           *string `json:"-"`
	Connects       int     `json:"connects"`

	// Bytes are whole PUBLISH packets, or all TCP payload if Encrypted.
	Encrypted      bool        `json:"encrypted"`
	ReceivedBytes  uint64      `json:"received_bytes"`
	PublishedBytes uint64      `json:"published_bytes"`
	Published      uint64      `json:"published"`
	Publishes      []Published `json:"publishes,omitempty"`
	Sent           []Sent      `json:"-"`
	// ShareOfSite is an encrypted connection's bytes over all that clients sent the broker.
	ShareOfSite *float64 `json:"share_of_site,omitempty"`
	// Explained is the share of an encrypted connection's received bytes that its filters account for.
	Explained *float64 `json:"explained,omitempty"`

	// The longest wait for one of its acknowledgements, and the most outstanding.
	AckLag     float64 `json:"ack_lag_seconds"`
	MaxUnacked int     `json:"max_unacked"`
}

// Published is a branch that a client publishes to.
type Published struct {
	Branch   string `json:"branch"`
	QoS      int    `json:"qos"`
	Messages uint64 `json:"messages"`
	// Inferred marks a branch that was worked out from byte counts, not read.
	Inferred bool `json:"inferred"`
}

// MaxPublished limits one client's branches.
const MaxPublished = 8

// AddPublished counts a message in place. It keeps the narrowest filter for each first level and QoS, and copies the topic.
func AddPublished(list []Published, name string, qos int) []Published {
	root, _, _ := strings.Cut(name, "/")
	for i := range list {
		p := &list[i]
		if first, _, _ := strings.Cut(p.Branch, "/"); p.QoS == qos && first == root {
			p.Messages++
			if !topic.Match(p.Branch, name) {
				p.Branch = strings.Clone(topic.Join(p.Branch, name))
			}
			return list
		}
	}
	if len(list) == MaxPublished {
		return list
	}
	return append(list, Published{Branch: strings.Clone(name), QoS: qos, Messages: 1})
}

// PublishesWords words what the client publishes.
func (c *Session) PublishesWords() string {
	var branches []string
	for _, p := range c.Publishes {
		words := fmt.Sprintf("%s at QoS %d", p.Branch, p.QoS)
		if p.Inferred {
			words += " (inferred)"
		}
		branches = append(branches, words)
	}
	return show.List(branches, 3)
}

// Continue carries the counts of the client's earlier connections over.
func (w *Wire) Continue(old *Wire) {
	if old == nil {
		return
	}
	w.Connects += old.Connects
	w.ReceivedBytes, w.PublishedBytes, w.Published = old.ReceivedBytes, old.PublishedBytes, old.Published
	w.Publishes = append([]Published{}, old.Publishes...)
	w.Sent = slices.Clone(old.Sent)
	w.AckLag, w.MaxUnacked = old.AckLag, old.MaxUnacked
}
