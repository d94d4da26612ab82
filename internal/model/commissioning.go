package model

import (
	"fmt"
	"slices"
	"time"

	"mqttaudit/internal/show"
	"mqttaudit/rates"
)

// Retained is the snapshot that a clean subscriber to the branches is sent.
type Retained struct {
	rates.Sum
	Branches []BranchTotal `json:"branches"`
	// Expected is the broker's own count, less its $SYS values. It is known only for #.
	Expected *int64 `json:"expected"`
}

// BranchTotal is the traffic under one branch.
type BranchTotal struct {
	Filter string `json:"filter"`
	Topics int    `json:"topics"`
	rates.Sum
}

// retainedSlack allows for $SYS values that come and go between the two counts.
const retainedSlack = 10

// MeasureRetained adds the retained snapshot.
func (s *Snapshot) MeasureRetained(meter *rates.Meter) {
	measured := s.Measured()
	view := meter.View(measured)
	r := &Retained{Sum: view.Totals.Sum, Branches: []BranchTotal{}}
	for i, load := range view.Loads {
		r.Branches = append(r.Branches, BranchTotal{measured[i], load.Topics, load.Sum})
	}
	if len(measured) == 1 {
		r.Branches = Divide(view.Topics(), maxBranchTotals)
	}
	if count, ok := s.Broker.Counters[StatRetained]; ok && slices.Contains(measured, "#") {
		if r.Expected = new(max(0, count-int64(len(s.Broker.Sys)))); *r.Expected > int64(r.Messages)+retainedSlack {
			s.Coverage.Gaps = append(s.Coverage.Gaps, Gap{Kind: GapWithheld, Source: "retained", Detail: fmt.Sprintf(
				"the broker holds about %s, and sent %s: it cut the snapshot short, or an ACL withholds some", show.Plural(*r.Expected, "retained message"), show.Count(r.Messages))})
		}
	}
	s.Retained = r
}

// Words sums the snapshot up.
func (r *Retained) Words() string {
	text := fmt.Sprintf("%s, %s of payload", show.Plural(r.Messages, "message"), show.Bytes(float64(r.PayloadBytes)))
	if r.Expected != nil {
		return text + "; the broker counts about " + show.Count(*r.Expected)
	}
	return text + "; not checked against the broker's count, which needs # and $SYS"
}

// EdgeNode is a Sparkplug B edge node with its devices.
type EdgeNode struct {
	Group    string `json:"group"`
	Node     string `json:"node"`
	Messages int    `json:"messages"`
	Births   int    `json:"births"`
	// Of its latest NBIRTH and the DBIRTHs after it; nil until one is seen.
	BirthMessages int  `json:"birth_messages"`
	BirthBytes    *int `json:"birth_bytes"`
	Metrics       *int `json:"metrics"`
	// Missing is a lower bound of the sequence numbers skipped; Awaited ones may yet come.
	Missing int `json:"missing"`
	Awaited int `json:"awaited"`
}

// Filter matches all of the node's messages.
func (n *EdgeNode) Filter() string { return "spBv1.0/" + n.Group + "/+/" + n.Node + "/#" }

// Sparkplug is the edge nodes, and what their births come to.
type Sparkplug struct {
	Nodes []EdgeNode `json:"nodes"`
	// Rebirth is nil until a birth is seen.
	Rebirth *Rebirth `json:"rebirth"`
}

// Rebirth is the burst if every node reconnects together. Nodes whose birth
// was not seen count as the mean of the Measured ones.
type Rebirth struct {
	Measured     int     `json:"nodes_measured"`
	Messages     float64 `json:"messages"`
	PayloadBytes float64 `json:"payload_bytes"`
	Metrics      float64 `json:"metrics"` // a lower bound if births are compressed
}

// AddSparkplug adds the edge nodes, if there are any.
func (s *Snapshot) AddSparkplug(nodes []EdgeNode) {
	if len(nodes) == 0 {
		return
	}
	s.Sparkplug = &Sparkplug{Nodes: nodes}
	var r Rebirth
	for _, n := range nodes {
		if n.BirthBytes != nil {
			r.Measured, r.Messages, r.PayloadBytes = r.Measured+1, r.Messages+float64(n.BirthMessages), r.PayloadBytes+float64(*n.BirthBytes)
		}
		if n.Metrics != nil {
			r.Metrics += float64(*n.Metrics)
		}
	}
	if r.Measured > 0 {
		scale := float64(len(nodes)) / float64(r.Measured)
		s.Sparkplug.Rebirth = &Rebirth{r.Measured, r.Messages * scale, r.PayloadBytes * scale, r.Metrics * scale}
	}
}

// Words sums the births up.
func (sp *Sparkplug) Words() string {
	nodes, r := show.Plural(len(sp.Nodes), "edge node"), sp.Rebirth
	if r == nil {
		return nodes + "; no birth was seen, so restart one to measure it"
	}
	return fmt.Sprintf("%s; reconnecting together they would send %s births, %s and %s metrics (from the births of %s)",
		nodes, show.Number(r.Messages), show.Bytes(r.PayloadBytes), show.Number(r.Metrics), show.Count(r.Measured))
}

// backlog is the messages that the broker held at a time.
type backlog struct {
	at     time.Time
	stored int64
}

// recovery is how long after a burst the broker held about what it did before.
func recovery(b *rates.Burst, backlogs []backlog) *float64 {
	after := slices.IndexFunc(backlogs, func(p backlog) bool { return p.at.After(b.Start) })
	if after < 1 || b.Ongoing {
		return nil
	}
	normal := backlogs[after-1].stored + max(10, int64(b.Messages/100))
	for _, p := range backlogs[after:] {
		if p.at.After(b.End()) && p.stored <= normal {
			return new(p.at.Sub(b.End()).Seconds())
		}
	}
	return nil
}

// BurstWords describes a burst.
func BurstWords(b *rates.Burst) string {
	text := fmt.Sprintf("%s and %s above the usual in %s s on %s, peak %s", show.Plural(b.Messages, "message"), show.Bytes(float64(b.PayloadBytes)),
		show.Number(b.Seconds), b.Branch, show.Rate(b.PeakRate))
	switch {
	case b.Ongoing:
		return text + "; still going"
	case b.Recovery != nil:
		return text + "; the broker's queues were normal within " + show.Number(*b.Recovery) + " s"
	}
	return text + "; the broker's queues were not seen to recover"
}
