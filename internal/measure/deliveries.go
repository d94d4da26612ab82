package measure

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// DeliveryOptions is what deliveries are judged by, besides the Snapshot.
type DeliveryOptions struct {
	Account *evidence.Account
	Meter   *rates.Meter
	// Recent is as in Options.
	Recent bool
	// IgnoresShare is set if the broker grants a shared subscription, and delivers nothing.
	IgnoresShare bool
}

// receiver is a connected client, with what is known of each of its subscriptions.
type receiver struct {
	*model.Client
	receipt evidence.Receipt
	flows   []*flow
}

// flow is a subscription that is being judged.
type flow struct {
	*model.Subscription
	model.Delivery
	to      *receiver
	tally   evidence.Tally
	tallied bool
	// missed is the messages that it was seen not to be sent, and stopped is set if it gets none now.
	missed  uint64
	stopped bool
}

func (f *flow) live() bool { return f.Load != nil && f.Load.Messages > 0 }

func (f *flow) shared() bool {
	group, _ := topic.Split(f.Filter)
	return group != ""
}

// Deliveries says what each subscription is really sent. The Snapshot must have its traffic, its rights and its coverage.
func Deliveries(s *model.Snapshot, o DeliveryOptions) {
	j := judge{s, o}
	receivers := j.receivers()
	for _, r := range receivers {
		for _, f := range r.flows {
			j.readTally(f)
			j.readCarried(f)
		}
	}
	j.compareVolumes(receivers)
	for _, r := range receivers {
		oversized := r.oversized()
		for _, f := range r.flows {
			j.conclude(f, f == oversized)
		}
		r.lowerEstimate()
	}
	if !slices.IsSortedFunc(s.Subscriptions, heaviestFirst) {
		slices.SortFunc(s.Subscriptions, heaviestFirst)
	}
}

type judge struct {
	*model.Snapshot
	DeliveryOptions
}

// receivers leaves out the clients of which nothing can be said.
func (j judge) receivers() (list []*receiver) {
	a := j.Account
	watched := j.watched()
	byName := map[string]*receiver{}
	for i := range j.Subscriptions {
		sub := &j.Subscriptions[i]
		tally, tallied := a.Tallies[sub.Holding]
		counted := tallied || watched[sub.Client] || sub.Inferred
		limited := sub.Rights != nil && sub.Rights.Extent != access.All || j.ignoresShare(sub)
		if sub.Self || !counted && !limited {
			continue
		}
		r := byName[sub.Client]
		if r == nil {
			c := j.Client(sub.Client)
			if c.Offline() || c.Dialled() {
				continue
			}
			r = &receiver{Client: c, receipt: a.Receipts[c.Session]}
			byName[sub.Client] = r
			list = append(list, r)
		}
		r.flows = append(r.flows, &flow{Subscription: sub, to: r, tally: tally, tallied: tallied})
	}
	return list
}

// watched names the clients of which a source says what they are sent in all, or that some is dropped.
func (j judge) watched() map[string]bool {
	a := j.Account
	if len(a.Receipts) == 0 && !a.HasSockets {
		return nil
	}
	names := map[string]bool{}
	for _, c := range j.Clients {
		if _, counted := a.Receipts[c.Session]; counted || c.Socket != nil || c.Dropping {
			names[c.Name()] = true
		}
	}
	return names
}

func (j judge) ignoresShare(sub *model.Subscription) bool {
	lacks := j.IgnoresShare || j.Broker.Capabilities != nil && !j.Broker.Capabilities.Shared
	return lacks && !sub.Inferred && strings.HasPrefix(sub.Filter, "$share/")
}

// readTally takes the word of a source that shows each message.
func (j judge) readTally(f *flow) {
	t := &f.tally
	if f.Inferred { // it is known by its deliveries
		f.Seen = true
		if f.Basis == model.Measured {
			f.DeliveredRate = f.Rate
		}
		return
	}
	if !f.tallied {
		return
	}
	f.Seen, f.Behind = t.Seen, t.Behind
	f.Counted = j.trusts(f) && (!f.live() || !t.Restarted && (t.SeesPublishers || t.Seen))
	// A filter that is only presumed may have ended, and a group may have members out of sight.
	if f.Presumed || f.shared() && j.Broker.Protocol != "" && !j.Coverage.Subscriptions.Complete {
		f.Behind = f.Behind || t.Missed > 0
	} else {
		f.missed, f.stopped = t.Missed, t.Stopped
	}
	if seconds := t.To.Sub(t.From).Seconds(); seconds >= 1 && (j.trusts(f) || j.Broker.Protocol == "") {
		f.DeliveredRate = new(float64(t.Sent) / seconds)
	}
	if j.Recent && f.DeliveredRate != nil && f.Exhaustive() && f.missed == 0 && t.Own == 0 { // its own mean is of months
		f.DeliveredRate = f.Rate
	}
}

// trusts is false for the tally of a log that has stopped, which shows no deliveries either. An earlier break does no harm.
func (j judge) trusts(f *flow) bool {
	return f.tallied && (j.Coverage.Deliveries.Complete || f.tally.Settled)
}

// oversized guesses which filter has the messages that are too large for the client: the one with the largest.
func (r *receiver) oversized() (largest *flow) {
	if r.receipt.TooLarge == 0 {
		return nil
	}
	for _, f := range r.flows {
		if largest == nil || f.meanSize() > largest.meanSize() {
			largest = f
		}
	}
	return largest
}

func (f *flow) meanSize() uint64 {
	if !f.live() {
		return 0
	}
	return f.Load.WireBytes / f.Load.Messages
}

func (j judge) conclude(f *flow, oversized bool) {
	f.Dropped = f.to.Dropping
	short := j.cause(f, oversized)
	if short != nil {
		short.Missed = f.missed
		if short.Cause == model.Withheld {
			j.explain(f, short)
		}
		short.Whole = short.Whole || f.stopped && (!f.Seen || short.Cause.IsStall())
		if short.Topic == "" && f.missed > 0 {
			short.Topic = f.tally.Topic
		}
		f.Shortfall, f.Counted, f.Behind = short, false, false
		f.lowerRate(j.Recent)
	}
	f.Counted = f.Counted && !f.Behind
	f.Weighed = f.Weighed && !f.Behind && short == nil
	if f.Delivery != (model.Delivery{}) {
		f.Subscription.Delivery = new(f.Delivery)
	}
}

// lowerRate gives a subscription that falls short a rate, if none was counted.
func (f *flow) lowerRate(recent bool) {
	switch short := f.Shortfall; {
	case short.Whole && (recent || !f.tallied || !short.Cause.IsStall()):
		f.DeliveredRate = new(0.0)
	case short.Cause == model.TooLarge: // a log has those as sent
		f.DeliveredRate = nil
	case short.Cause == model.Withheld && (recent || f.DeliveredRate == nil) && f.live() && f.Load.Rate > 0:
		f.Estimated = true
		f.DeliveredRate = new(f.DeliveryRate.Value() * max(0, 1-f.Rights.WithheldRate/f.Load.Rate))
	}
}

// lowerEstimate takes what a client is not sent off its estimated rate.
func (r *receiver) lowerEstimate() {
	if r.Basis == model.Measured || r.Rate == nil {
		return
	}
	rate := *r.Rate
	for _, f := range r.flows {
		if f.Shortfall != nil && f.Rate != nil {
			rate -= *f.Rate - *cmp.Or(f.DeliveredRate, f.Rate)
		}
	}
	r.Rate = new(max(rate, 0))
}
