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

// addTraffic adds what came since the last look, as a result's figures are for the whole run.
func (r *Recorder) addTraffic(result *model.Result, peaks Peaks) {
	before := r.lookBefore(result)
	h := r.hourFrom(before.End)
	h.ended = result.End
	h.complete = review.SeesAll(result)
	h.fanOut = result.Coverage.FanOut
	if result.Totals.Seconds > 0 {
		h.branches = review.BranchSet(result)
	}
	// It is negative when a silent connection turns out to have been dead.
	seconds := result.Totals.Seconds - before.Totals.Seconds

	subs, paths := wildcardsOf(result)
	recentPeaks := make([]float64, len(subs))
	var recentTotalPeak float64
	if peaks != nil && r.latest != nil {
		recentPeaks, recentTotalPeak = peaks(paths, before.End)
	}
	counts := make(map[key]count, len(subs))
	for i, sub := range subs {
		k := key{sub.Client, sub.Filter}
		var t review.Traffic
		if before.Totals.Seconds == 0 {
			t = review.WholeRun(result, sub)
		} else {
			t = r.sinceLastLook(sub, seconds, recentPeaks[i])
		}
		if sub.Load != nil {
			counts[k] = count{sub.Load.Messages, sub.Load.PeakRate}
		}
		if h.wildcards[k] != nil || len(h.wildcards) < maxPerHour {
			entry(h.wildcards, k).Add(t)
		}
	}
	r.counts = counts

	earlier := count{before.Totals.Messages, before.Totals.PeakRate}
	total := earlier.until(count{result.Totals.Messages, result.Totals.PeakRate}, seconds)
	total.Peak = max(total.Peak, recentTotalPeak)
	h.total.Add(total)
}

// lookBefore is the last result, or an empty one from where the run began.
func (r *Recorder) lookBefore(result *model.Result) *model.Result {
	if r.latest != nil {
		return r.latest
	}
	began := result.Start
	if result.Totals.Seconds == 0 { // a log may reach back for months, but this is one look
		began = result.End
	}
	return &model.Result{Snapshot: model.Snapshot{End: began}}
}

// wildcardsOf lists the other clients' wildcards, and the path of each.
func wildcardsOf(result *model.Result) (subs []*model.Subscription, paths []string) {
	for i := range result.Subscriptions {
		sub := &result.Subscriptions[i]
		if !sub.Self && !sub.Auditor && topic.HasWildcard(sub.Filter) {
			subs = append(subs, sub)
			paths = append(paths, sub.Path())
		}
	}
	return subs, paths
}

// sinceLastLook is zero for a wildcard that has no rate, or that was not counted then.
func (r *Recorder) sinceLastLook(sub *model.Subscription, seconds, recentPeak float64) review.Traffic {
	if sub.Load == nil && sub.Rate != nil {
		return review.Traffic{Seconds: seconds, Messages: *sub.Rate * max(seconds, 0)}
	}
	last, counted := r.counts[key{sub.Client, sub.Filter}]
	if sub.Load == nil || !counted {
		return review.Traffic{}
	}
	t := last.until(count{sub.Load.Messages, sub.Load.PeakRate}, seconds)
	part := review.Part(sub)
	t.Messages *= part
	t.Peak = max(t.Peak, recentPeak) * part
	t.AtLeast = sub.Basis == model.AtLeast
	return t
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
