// Package coverage holds the one rule for completeness. It is a pure function
// of observations, counts and gaps, and has no words of its own.
package coverage

import (
	"cmp"
	"slices"
	"time"

	"mqttaudit/internal/model"
)

// Evidence is all that the rule goes by.
type Evidence struct {
	// Since and Until are the period that is judged.
	Since, Until time.Time
	Observations []model.Observation
	Gaps         []model.Gap
	// Counts has an entry for each fact that the broker counts.
	Counts map[model.Facts]Count
	// Presumed is how many items of a fact may have ended, or survived, with nothing to tell which.
	Presumed map[model.Facts]int
	// Clients is how many are in sight, besides the auditor.
	Clients int
}

// Count is how the broker's own count compared with the evidence.
type Count struct {
	// Current is set if the count was taken during the audit.
	Current bool
	// Unseen is the latest count, less what is known.
	Unseen int
	// AddedUp is when it last equalled the confirmed items; zero if it never did.
	AddedUp time.Time
}

// Lack is why a fact is not complete.
type Lack int

// The reasons.
const (
	Nothing      Lack = iota // it is complete
	HasGap                   // a gap or a contradiction affects it
	NotObserved              // no source is known to report it now
	HasUnseen                // the broker counts more than is known
	NoCount                  // there is no baseline, and no count to make one
	OldCount                 // the count is from before the audit
	HasPresumed              // some items are only presumed
	KeptChanging             // items came and went whenever the broker counted
	BeganEarlier             // some clients are older than the observation, or out of sight
	NoClients                // there is nothing to be complete about
)

// Verdict is the rule's answer for one fact.
type Verdict struct {
	Lack Lack
	// Observed is set if some source reports the fact now.
	Observed bool
	// Count is the number of unseen or presumed items.
	Count int
	// Gap is the gap that best explains the lack, if any does.
	Gap *model.Gap
}

// Complete reports whether nothing is lacking.
func (v Verdict) Complete() bool { return v.Lack == Nothing }

// Of applies the rule to one fact.
func (e *Evidence) Of(fact model.Facts) Verdict {
	v := Verdict{Observed: len(e.observing(fact)) > 0}
	contradiction := e.gap(fact, func(g *model.Gap) bool { return g.Code.Contradiction() && !g.Over })
	switch {
	case !e.Accounted(fact):
		e.diagnose(fact, &v)
	case contradiction != nil:
		v.Lack, v.Gap = HasGap, contradiction
	case e.Presumed[fact] > 0:
		v.Lack, v.Count = HasPresumed, e.Presumed[fact]
	case fact.Has(model.StateFacts) && e.Clients == 0:
		v.Lack = NoClients
	}
	return v
}

// Accounted reports whether nothing of a fact can lie outside the evidence: some
// source has observed it from a baseline until now, with no gap since.
func (e *Evidence) Accounted(fact model.Facts) bool {
	return slices.ContainsFunc(e.observing(fact), func(o model.Observation) bool {
		baseline, ok := e.baseline(fact, o)
		return ok && e.gapSince(baseline, fact, o.Source) == nil
	})
}

// observing returns the observations of a fact that reach the present.
func (e *Evidence) observing(fact model.Facts) []model.Observation {
	var list []model.Observation
	for _, o := range e.Observations {
		if o.Facts.Has(fact) && !o.To.Before(e.Until) {
			list = append(list, o)
		}
	}
	return list
}

// baseline returns the latest time within an observation at which everything was known.
func (e *Evidence) baseline(fact model.Facts, o model.Observation) (at time.Time, ok bool) {
	if !fact.Has(model.StateFacts) { // events need none, but must be seen for the whole period
		return e.Since, true
	}
	var times []time.Time
	if o.Exhaustive {
		times = append(times, o.From)
	}
	if addedUp := e.Counts[fact].AddedUp; !addedUp.IsZero() && !addedUp.Before(o.From) {
		times = append(times, addedUp)
	}
	if o.EachClientFromItsStart && fact != model.Clients && e.Accounted(model.Clients) {
		times = append(times, o.From, e.Since)
	}
	if times == nil {
		return time.Time{}, false
	}
	return slices.MaxFunc(times, time.Time.Compare), true
}

// gapSince finds a gap in a source that is open, or that ended after a time.
func (e *Evidence) gapSince(t time.Time, fact model.Facts, source string) *model.Gap {
	return e.gap(fact, func(g *model.Gap) bool {
		// Traffic has one source, whichever part of the auditor noticed the gap.
		return (g.Source == source || fact == model.Traffic) && (!g.Over || g.Ended.After(t))
	})
}

func (e *Evidence) gap(fact model.Facts, wanted func(*model.Gap) bool) *model.Gap {
	for i := range e.Gaps {
		if g := &e.Gaps[i]; g.Affects.Has(fact) && wanted(g) {
			return g
		}
	}
	return nil
}

// diagnose picks the most telling reason why a fact is not accounted for.
func (e *Evidence) diagnose(fact model.Facts, v *Verdict) {
	v.Gap = e.likeliestGap(fact)
	count, counted := e.Counts[fact]
	hasBaseline := slices.ContainsFunc(e.observing(fact), func(o model.Observation) bool {
		_, ok := e.baseline(fact, o)
		return ok
	})
	switch {
	case count.Unseen > 0:
		v.Lack, v.Count = HasUnseen, count.Unseen
	case v.Gap != nil && (hasBaseline || !v.Observed):
		v.Lack = HasGap
	case !v.Observed:
		v.Lack = NotObserved
	case fact == model.Refusals:
		v.Lack = BeganEarlier
	case !counted:
		v.Lack = NoCount
	case !count.Current:
		v.Lack = OldCount
	case e.Presumed[fact] > 0:
		v.Lack, v.Count = HasPresumed, e.Presumed[fact]
	case v.Gap != nil:
		v.Lack = HasGap
	default:
		v.Lack = KeptChanging
	}
}

// likeliestGap is a gap in a source that observes the fact or, if none does, in any. An open one comes first.
func (e *Evidence) likeliestGap(fact model.Facts) *model.Gap {
	observing := e.observing(fact)
	matters := func(g *model.Gap) bool {
		observes := slices.ContainsFunc(observing, func(o model.Observation) bool { return o.Source == g.Source })
		return observes || len(observing) == 0 || fact == model.Traffic || g.Code.Contradiction()
	}
	// What a source leaves out by its nature cannot be mended, so any other gap tells more.
	mendable := e.gap(fact, func(g *model.Gap) bool { return matters(g) && !g.Over && g.Code != model.SourceOmits })
	if open := cmp.Or(mendable, e.gap(fact, func(g *model.Gap) bool { return matters(g) && !g.Over })); open != nil {
		return open
	}
	return e.gap(fact, func(g *model.Gap) bool {
		return matters(g) && (len(observing) > 0 || g.Ended.After(e.Since))
	})
}

// Healed reports whether a gap ended before the audit, and no longer keeps anything from being complete.
func (e *Evidence) Healed(g model.Gap, start time.Time) bool {
	if !g.Over || !g.Ended.Before(start) {
		return false
	}
	for fact := range (g.Affects & model.StateFacts).Each() {
		if !e.Of(fact).Complete() {
			return false
		}
	}
	return true
}
