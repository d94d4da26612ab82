package report

import (
	"cmp"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// textFew is how many idle rows, or exact filters of one client, are listed before they crowd out the rest.
const textFew = 5

// loadRow is a subscription, or all the exact filters of a client that has many.
type loadRow struct {
	subs []*model.Subscription
	rate float64
	// idle is set if it is known to draw nothing, and has no finding.
	idle bool
}

func subscriptionsText(p *Printer, r *model.Result, limit int) {
	list := loadRows(r)
	if list == nil {
		return
	}
	total, idle := 0, 0
	for _, row := range list {
		total += len(row.subs)
		if row.idle {
			idle += len(row.subs)
		}
	}
	if idle > textFew && idle < total {
		list = slices.DeleteFunc(list, func(row *loadRow) bool { return row.idle })
	} else {
		idle = 0
	}
	var rows [][]string
	for _, row := range list[:min(len(list), limit)] {
		rows = append(rows, row.cells(r))
		total -= len(row.subs)
	}
	p.Heading("Subscriptions by load")
	p.Table([]string{">msg/s", "client", "filter", "QoS", ">held", ""}, rows)
	more := when(total > 0, show.Count(total)+" more in "+p.whereMore())
	switch {
	case idle > 0 && idle == total:
		more += ", all idle"
	case idle > 0:
		more += ", " + show.Count(idle) + " of them idle"
	}
	p.Para(Faint, "  ", "%s", joined("; ", more, "~ estimated from the filter's traffic, ≥ at least, ? unknown"))
}

// loadRows has the heaviest first.
func loadRows(r *model.Result) (rows []*loadRow) {
	type subject struct{ client, filter string }
	found := map[subject]bool{}
	for _, f := range r.Folded() {
		found[subject{f.Client, f.Filter}] = true
	}
	isPlain := func(sub *model.Subscription) bool {
		return !topic.HasWildcard(sub.Filter) && !sub.Inferred && sub.Exhaustive() && sub.MatchedWords() == "" && !found[subject{sub.Client, sub.Filter}]
	}
	plain := map[string]int{}
	for i := range r.Subscriptions {
		if sub := &r.Subscriptions[i]; isPlain(sub) {
			plain[sub.Client]++
		}
	}
	sums := map[string]*loadRow{}
	for i := range r.Subscriptions {
		sub := &r.Subscriptions[i]
		if sub.Self {
			continue
		}
		summed := plain[sub.Client] > textFew && isPlain(sub)
		row := sums[sub.Client]
		if row == nil || !summed {
			row = &loadRow{idle: sub.Exhaustive() && !found[subject{sub.Client, sub.Filter}]}
			rows = append(rows, row)
		}
		if summed {
			sums[sub.Client] = row
		}
		row.subs = append(row.subs, sub)
		row.rate += sub.Value()
		row.idle = row.idle && sub.Value() == 0 && sub.DeliveryRate.Value() == 0
	}
	if len(sums) > 0 {
		slices.SortStableFunc(rows, func(a, b *loadRow) int { return cmp.Compare(b.rate, a.rate) })
	}
	return rows
}

func (row *loadRow) cells(r *model.Result) []string {
	sub := row.subs[0]
	var offline, owner string
	if c := r.Client(sub.Client); c != nil && c.Offline() {
		offline = c.State()
	}
	if len(row.subs) > 1 {
		sum := model.DeliveryRate{Rate: &row.rate, Basis: sub.Sent().Basis}
		return []string{sum.Short(), sub.Client, "(" + show.Plural(len(row.subs), "exact filter") + ")", "", "", offline}
	}
	if sub.Approved() {
		owner = sub.Approval.Owner
	} else if sub.Stock {
		owner = "own branch"
	}
	notes := joined(", ", offline, sub.MatchedWords(), sub.InferredWords(), owner)
	return []string{sub.Short(), sub.Client, sub.Filter, sub.QoSLabel(), sub.Age(r.End), notes}
}
