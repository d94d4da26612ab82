package review

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
)

// Look is what a review needs of a saved result. It is far smaller, so two results need never be in memory at once.
type Look struct {
	broker, site string
	period       Period
	visibility   model.Visibility
	approvals    []model.Approval
	held         []Held // each as if it were new
}

// LookAt takes a Look from a result. It leaves out the auditor's subscriptions.
func LookAt(r *model.Result) *Look {
	look := &Look{
		broker: BrokerName(r.Broker.URL, r.Site), site: r.Site, period: periodOf(r), visibility: Sight(r), approvals: Approvals(r),
		held: make([]Held, 0, len(r.Subscriptions)),
	}
	for i := range r.Subscriptions {
		sub := &r.Subscriptions[i]
		if sub.Self || sub.Auditor {
			continue
		}
		c := r.SessionOf(sub.Client)
		look.held = append(look.held, Held{
			Client: sub.Client, Filter: sub.Filter, User: c.User, Anonymous: c.Anonymous, Address: c.Address,
			Since: sub.Since, SinceExact: sub.SinceExact, Inferred: sub.Inferred,
			Appeared: r.End, LastSeen: r.End, SeenNow: true, InSight: true, Now: WholeRun(r, sub),
		})
	}
	return look
}

// Between sets one saved result against another. It uses up the later Look.
func Between(before, after *Look) *Record {
	rec := &Record{
		Broker: after.broker, Site: after.site, Now: after.period, Before: before.period,
		Reference: before.period.To, Latest: after.period.To, Visibility: after.visibility, Approvals: after.approvals,
		Subscriptions: heldIn(before, after),
	}
	if rec.Approvals == nil {
		rec.Approvals = before.approvals
	}
	if before.broker != after.broker {
		rec.Notes = append(rec.Notes, fmt.Sprintf("The results are of different brokers: %s, then %s.", before.broker, after.broker))
	}
	if rec.Latest.Before(rec.Reference) {
		rec.Notes = append(rec.Notes, "The second result is the older one, so the changes read backwards.")
	}
	if !rec.Latest.After(rec.Reference) { // the order of the files decides, not their clocks
		rec.Reference = time.Time{}.Add(1)
	}
	return rec
}

// heldIn lists the subscriptions of either look.
func heldIn(before, after *Look) []Held {
	type key struct{ client, filter string }
	list := after.held
	index := make(map[key]int, len(list))
	for i := range list {
		index[key{list[i].Client, list[i].Filter}] = i
	}
	for _, old := range before.held {
		if i, still := index[key{old.Client, old.Filter}]; still {
			h := &list[i]
			h.Appeared, h.Before, h.SeenBefore = old.Appeared, old.Now, true
			if !h.Since.Before(old.Since) {
				h.Since, h.SinceExact = old.Since, old.SinceExact
			}
			continue
		}
		old.Before, old.Now = old.Now, Traffic{}
		old.SeenBefore, old.SeenNow, old.InSight = true, false, false
		if after.visibility.Complete {
			old.Gone = after.period.To
		}
		list = append(list, old)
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
