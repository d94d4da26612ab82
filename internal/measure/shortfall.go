package measure

import (
	"time"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// cause is nil unless something shows that messages are missing.
func (j judge) cause(f *flow, oversized bool) *model.Shortfall {
	c := f.to
	if short := j.withheld(f); short != nil && short.Whole {
		return short
	}
	switch {
	case j.ignoresShare(f.Subscription) && !f.Seen:
		return &model.Shortfall{Cause: model.ShareIgnored, Whole: true}
	case c.Socket.Stalled() && (f.live() || f.Seen):
		return &model.Shortfall{Cause: model.NotReading, Whole: true}
	case oversized:
		whole := f.meanSize() > 0 && f.meanSize()+uint64(c.receipt.TooLarge)/10 >= uint64(c.receipt.TooLarge) && f.Load.Topics == 1
		return &model.Shortfall{Cause: model.TooLarge, Bytes: c.receipt.TooLarge, Whole: whole}
	case f.missed > 0 && c.receipt.Unacknowledged > 0 && f.mayAcknowledge() && (f.stopped || j.withheld(f) == nil):
		return &model.Shortfall{Cause: model.Unacknowledged, InFlight: c.receipt.Unacknowledged}
	case f.missed > 0 && (j.seemsUnacknowledged(f) || j.onlyQueues(f)):
		return &model.Shortfall{Cause: model.Unacknowledged, Likely: true}
	case j.withheld(f) != nil:
		return j.withheld(f)
	case f.missed == 0:
		return nil
	case c.Wire != nil && c.Wire.MaxPacketSize != nil && *c.Wire.MaxPacketSize > 0 && f.meanSize() > uint64(*c.Wire.MaxPacketSize)/2:
		return &model.Shortfall{Cause: model.TooLarge, Likely: f.meanSize() <= uint64(*c.Wire.MaxPacketSize)}
	case j.StillDropping(c.Client):
		return &model.Shortfall{Cause: model.QueueFull}
	}
	return &model.Shortfall{Cause: model.Unexplained}
}

func (f *flow) mayAcknowledge() bool { return f.QoS == nil || *f.QoS > 0 }

// withheld goes by rules that are in force, or that deliveries bear out. Deliveries outrank them.
func (j judge) withheld(f *flow) *model.Shortfall {
	r := f.Rights
	if r == nil || r.Extent == access.All || f.Inferred || !j.Coverage.Access.Complete && f.missed == 0 {
		return nil
	}
	gets := f.Seen && f.missed == 0
	none := r.Extent == access.None
	if r.Misspelt && !none && !f.live() && !f.Seen { // no traffic shows what the part leaves out, but the rule does
		return &model.Shortfall{Cause: model.Withheld}
	}
	if none && gets && f.tally.Sent > 0 || !none && r.WithheldTopics == 0 && f.missed == 0 {
		return nil
	}
	if !none && r.WithheldTopics == 0 && !j.withholds(f, f.tally.Topic) {
		return nil
	}
	whole := none || f.live() && r.WithheldTopics >= f.Load.Topics
	return &model.Shortfall{Cause: model.Withheld, Whole: whole, Topic: r.WithheldTopic}
}

// explain adds the rule that withholds a filter, and the change that would allow it.
func (j judge) explain(f *flow, short *model.Shortfall) {
	short.Grant = j.Account.Rules.GrantRead(f.to.Session, topic.Path(f.Filter))
	if r := f.Rights; r.Line != (access.Line{}) {
		short.Line = r.Line.String()
	}
}

// withholds asks the rules about a topic that the auditor itself was not sent.
func (j judge) withholds(f *flow, name string) bool {
	if j.Rules == nil || name == "" {
		return false
	}
	answer, known := j.Rules.Read(f.to.Session, name)
	return known && answer.Extent == access.None
}

// seemsUnacknowledged is for a connection whose packets cannot be read. It has gone silent,
// either after messages that it did not answer, or though nothing forbids it them.
func (j judge) seemsUnacknowledged(f *flow) bool {
	k := f.to.Socket
	if f.tallied || k == nil || !f.mayAcknowledge() || !j.Broker.LimitsInFlight || k.SentBytes < f.meanSize() {
		return false
	}
	silent := f.stopped && k.Quiet.Sent == 0 && k.Quiet.To.Sub(k.Quiet.From) >= fewTicks*time.Second
	unanswered := k.Recent.Received == 0
	if j.allows(f) { // messages of QoS 0 may still flow
		return silent || unanswered && j.withheld(f) == nil
	}
	return silent && unanswered && k.Recent.Sent > 0 && f.Rights == nil
}

// onlyQueues is for a broker that withholds nothing, and has sent a connected client none of its queue.
func (j judge) onlyQueues(f *flow) bool {
	return j.Broker.ChecksOnlySubscribe && f.stopped && f.mayAcknowledge() && f.to.Queued != nil && *f.to.Queued > 0
}

// allows reports whether the broker is known to let the client have some of a filter's live traffic.
func (j judge) allows(f *flow) bool {
	if r := f.Rights; r != nil && j.Coverage.Access.Complete {
		return r.Extent != access.None && f.live() && r.WithheldTopics < f.Load.Topics
	}
	return j.Broker.ChecksOnlySubscribe
}
