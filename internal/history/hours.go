package history

import (
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/review"
	"mqttaudit/internal/topic"
)

// Peaks returns the busiest second after a time, of each path and of all traffic.
type Peaks func(paths []string, since time.Time) (each []float64, all float64)

// hour is the part of a run that fell in one clock hour.
type hour struct {
	began, ended time.Time
	total        review.Traffic
	wildcards    map[key]*review.Traffic
	branches     string
	complete     bool
	fanOut       *float64
}

// count is a filter's figures since the run began.
type count struct {
	messages uint64
	peak     float64
}

// maxPerHour bounds an hour of clients that come and go under ever new IDs.
const maxPerHour = 200_000

// count adds the traffic since the last look, as a result's figures are for the whole run.
func (r *Recorder) count(result *model.Result, peaks Peaks) {
	before := &model.Result{Snapshot: model.Snapshot{End: result.Start}}
	if r.latest != nil {
		before = r.latest
	} else if result.Totals.Seconds == 0 { // a log may reach back for months, but this is one look
		before.End = result.End
	}
	h := r.hourFrom(before.End)
	h.ended, h.complete, h.fanOut = result.End, review.SeesAll(result), result.Coverage.FanOut
	if result.Totals.Seconds > 0 {
		h.branches = review.BranchSet(result)
	}
	// It is negative when a silent connection turns out to have been dead.
	seconds := result.Totals.Seconds - before.Totals.Seconds

	var subs []*model.Subscription
	var paths []string
	for i := range result.Subscriptions {
		if sub := &result.Subscriptions[i]; !sub.Self && topic.HasWildcard(sub.Filter) {
			subs, paths = append(subs, sub), append(paths, topic.Path(sub.Filter))
		}
	}
	recent, recentTotal := make([]float64, len(subs)), 0.0
	if peaks != nil && r.latest != nil {
		recent, recentTotal = peaks(paths, before.End)
	}
	counts := make(map[key]count, len(subs))
	for i, sub := range subs {
		k := key{sub.Client, sub.Filter}
		var t review.Traffic
		switch last, counted := r.counts[k]; {
		case r.latest == nil, before.Totals.Seconds == 0:
			t = review.WholeRun(result, sub)
		case sub.Load == nil && sub.Rate != nil:
			t = review.Traffic{Seconds: seconds, Messages: *sub.Rate * max(seconds, 0)}
		case sub.Load != nil && counted:
			t = last.until(count{sub.Load.Messages, sub.Load.PeakRate}, seconds)
			t.Messages, t.Peak, t.AtLeast = t.Messages*review.Part(sub), max(t.Peak, recent[i])*review.Part(sub), sub.Basis == model.AtLeast
		}
		if sub.Load != nil {
			counts[k] = count{sub.Load.Messages, sub.Load.PeakRate}
		}
		if h.wildcards[k] != nil || len(h.wildcards) < maxPerHour {
			entry(h.wildcards, k).Add(t)
		}
	}
	r.counts = counts

	total := count{before.Totals.Messages, before.Totals.PeakRate}.until(count{result.Totals.Messages, result.Totals.PeakRate}, seconds)
	total.Peak = max(total.Peak, recentTotal)
	h.total.Add(total)
}

// until is the traffic between two counts. Its peak is known only if it is a new record.
func (c count) until(later count, seconds float64) review.Traffic {
	t := review.Traffic{Seconds: seconds, Messages: float64(later.messages - min(c.messages, later.messages))}
	if later.peak > c.peak {
		t.Peak = later.peak
	}
	return t
}

// hourFrom returns the hour for traffic that begins at a time.
func (r *Recorder) hourFrom(began time.Time) *hour {
	if n := len(r.hours); n > 0 && !began.Truncate(time.Hour).After(r.hours[n-1].began) {
		return r.hours[n-1]
	}
	r.hours = append(r.hours, &hour{began: began, wildcards: map[key]*review.Traffic{}})
	return r.hours[len(r.hours)-1]
}
