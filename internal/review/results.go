package review

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
)

// Between sets one saved result against another.
func Between(before, after *model.Result) *Record {
	rec := &Record{
		Broker: BrokerName(after.Broker.URL, after.Site), Site: after.Site, Now: periodOf(after), Before: periodOf(before),
		Reference: before.End, Latest: after.End, Visibility: Sight(after), Approvals: Approvals(after),
	}
	if rec.Approvals == nil {
		rec.Approvals = Approvals(before)
	}
	if other := BrokerName(before.Broker.URL, before.Site); other != rec.Broker {
		rec.Notes = append(rec.Notes, fmt.Sprintf("The results are of different brokers: %s, then %s.", other, rec.Broker))
	}
	if after.End.Before(before.End) {
		rec.Notes = append(rec.Notes, "The second result is the older one, so the changes read backwards.")
	}
	if !after.End.After(before.End) { // the order of the files decides, not their clocks
		rec.Reference = time.Time{}.Add(1)
	}

	rec.Subscriptions = heldIn(before, after)
	return rec
}

// heldIn lists the subscriptions of either result, without the auditor's.
func heldIn(before, after *model.Result) (list []Held) {
	type key struct{ client, filter string }
	index := map[key]int{}
	for _, r := range []*model.Result{before, after} {
		for i := range r.Subscriptions {
			sub := &r.Subscriptions[i]
			if sub.Self || sub.Auditor {
				continue
			}
			k := key{sub.Client, sub.Filter}
			at, known := index[k]
			if !known {
				at = len(list)
				index[k] = at
				list = append(list, Held{Client: sub.Client, Filter: sub.Filter, Appeared: r.End})
			}
			h := &list[at]
			if !known || sub.Since.Before(h.Since) {
				h.Since = sub.Since
				h.SinceExact = sub.SinceExact
			}
			c := r.SessionOf(sub.Client)
			h.User, h.Anonymous, h.Address = c.User, c.Anonymous, c.Address
			h.Inferred = sub.Inferred
			h.LastSeen = r.End
			if r == after {
				h.Now = WholeRun(r, sub)
				h.SeenNow, h.InSight = true, true
				h.Gone = time.Time{}
				continue
			}
			h.Before = WholeRun(r, sub)
			h.SeenBefore = true
			if SeesAll(after) { // unless the later result has it too
				h.Gone = after.End
			}
		}
	}
	return list
}

func periodOf(r *model.Result) Period {
	var logins []model.Login
	if r.Access != nil {
		logins = append([]model.Login{}, r.Access.Logins...)
	}
	return Period{
		Logins: logins,
		From:   r.Start, To: r.End, FanOut: r.Coverage.FanOut, Branches: []string{BranchSet(r)}, Complete: SeesAll(r), Looked: true,
		Traffic: Traffic{Seconds: r.Totals.Seconds, Messages: float64(r.Totals.Messages), Peak: r.Totals.PeakRate},
	}
}
