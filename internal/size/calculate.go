package size

import (
	"math/bits"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

// Description is traffic that does not exist yet.
type Description struct {
	Publishers, Tags     int
	IntervalSeconds      float64
	Payload, TopicLength int
	V311                 bool
}

// Estimate is what a Description comes to for one subscriber.
type Estimate struct {
	Topics      int     `json:"topics"`
	Rate        float64 `json:"rate"`
	PayloadRate float64 `json:"payload_bytes_per_s"`
	WireRate    float64 `json:"wire_bytes_per_s"`
	WhatIf      *WhatIf `json:"what_if,omitempty"`
}

// Calculate sizes a Description.
func Calculate(d Description, o Options) *Result {
	rate := float64(d.Publishers) * float64(d.Tags) / d.IntervalSeconds
	estimate := &Estimate{
		Topics:      d.Publishers * d.Tags,
		Rate:        rate,
		PayloadRate: rate * float64(d.Payload),
		WireRate:    rate * float64(d.wireBytes(o.QoS)),
		WhatIf:      o.whatIf(rate),
	}
	return &Result{Filters: []Filter{}, Bursts: []rates.Burst{}, Gaps: []model.Gap{}, QoS: o.QoS, Estimate: estimate}
}

// wireBytes is one delivery: the PUBLISH packet and its acknowledgements.
func (d Description) wireBytes(qos int) int {
	body := 2 + d.TopicLength + d.Payload
	if qos > 0 {
		body += packetID
	}
	if !d.V311 {
		body++ // an empty property section
	}
	lengthBytes := (bits.Len(uint(body)) + 6) / 7
	return 1 + lengthBytes + body + ackBytes[qos]
}
