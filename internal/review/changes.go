package review

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// Kind is a kind of change.
type Kind string

// The kinds of change.
const (
	New      Kind = "new"
	Widened  Kind = "widened"
	Rate     Kind = "rate"
	Expired  Kind = "expired"
	Narrowed Kind = "narrowed"
	Gone     Kind = "gone"
)

// Kinds has those that need a decision first.
var Kinds = []Kind{New, Widened, Rate, Expired, Narrowed, Gone}

// Change is one thing for the reviewer to look at.
type Change struct {
	Change Kind   `json:"change"`
	Broker string `json:"broker"`
	Client string `json:"client"`
	Filter string `json:"filter"`
	// PreviousFilter is what a widened or narrowed filter replaced.
	PreviousFilter string   `json:"previous_filter,omitempty"`
	Owner          *string  `json:"owner"`
	Rate           *float64 `json:"rate"`
	PreviousRate   *float64 `json:"previous_rate"`
	Detail         string   `json:"detail"`
}

// A rate has changed if it passes all three of these.
const (
	rateFactor = 1.5
	rateFloor  = 1 // messages a second
	rateSigmas = 4 // of the counting noise, which is large in a short run
)

type comparison struct {
	*Record
	out          *Broker
	newlyInSight int // wildcards that are old, but were out of sight before
}

func (c *comparison) add(kind Kind, e *entry, detail string) *Change {
	c.out.Changes = append(c.out.Changes, Change{
		Change: kind, Broker: c.Broker, Client: e.Client, Filter: e.Filter,
		Owner: e.line.Owner, Rate: e.line.Rate, PreviousRate: e.line.PreviousRate, Detail: detail,
	})
	return &c.out.Changes[len(c.out.Changes)-1]
}

func (c *comparison) changes(entries []*entry) {
	var arrived, ended []*entry
	for _, e := range entries {
		fresh := !e.SeenBefore && e.Appeared.After(c.Reference)
		wild := topic.HasWildcard(e.Filter)
		switch over := !e.Gone.IsZero(); {
		case fresh && over:
			if wild {
				c.out.Transient = append(c.out.Transient, e.line)
			}
		case fresh && e.Since.Before(c.Reference) && !c.Before.Complete:
			if wild {
				c.newlyInSight++
			}
		case fresh:
			arrived = append(arrived, e)
		case over && e.Gone.After(c.Reference) && !e.Inferred: // a guess that was dropped is no unsubscribe
			ended = append(ended, e)
		}
		if wild && e.Gone.IsZero() && e.SeenNow {
			c.stillHeld(e)
		}
	}
	predecessors, replaced := replacements(arrived, ended)
	for _, e := range arrived {
		if i, found := predecessors[e]; found {
			c.replacement(e, ended[i])
		} else if topic.HasWildcard(e.Filter) {
			c.add(New, e, c.arrival(e))
		}
	}
	for i, e := range ended {
		if !replaced[i] && topic.HasWildcard(e.Filter) {
			c.add(Gone, e, "last seen "+Day(e.LastSeen))
		}
	}
	slices.SortStableFunc(c.out.Changes, func(a, b Change) int { return slices.Index(Kinds, a.Change) - slices.Index(Kinds, b.Change) })
}

// replacement reports a filter that took the place of a narrower or a wider one.
func (c *comparison) replacement(e, old *entry) {
	kind := Narrowed
	if topic.Covers(topic.Path(e.Filter), topic.Path(old.Filter)) {
		kind = Widened
	}
	detail := "was " + old.Filter
	if old.Before.Seconds > 0 {
		detail += " at " + old.Before.deliveryRate().Words()
	}
	change := c.add(kind, e, detail+"; now "+e.line.Words()+approvalWords(e))
	change.PreviousFilter = old.Filter
	change.PreviousRate = old.line.PreviousRate
}

func (c *comparison) arrival(e *entry) string {
	detail := "draws " + e.line.Words() + approvalWords(e)
	if e.Inferred {
		detail += "; inferred from its deliveries"
	}
	if !e.SinceExact && !c.Before.Complete {
		detail += "; it may have been out of sight before"
	}
	return detail
}

func approvalWords(e *entry) string {
	switch a := e.line.Approval; {
	case !topic.HasWildcard(e.Filter):
		return ""
	case a == nil:
		return "; no owner"
	case a.Fault != "":
		return "; its approval " + a.Fault
	}
	return "; approved for " + e.line.OwnerName()
}

// stillHeld reports on a wildcard that is still held. A broken budget or an
// expired approval comes up in every review until someone deals with it.
func (c *comparison) stillHeld(e *entry) {
	var facts []string
	if c.rateChanged(e) {
		direction := "down"
		if e.line.Value() > *e.line.PreviousRate {
			direction = "up"
		}
		facts = append(facts, direction+" from "+show.Rate(*e.line.PreviousRate))
	}
	if e.line.OverBudget() {
		facts = append(facts, "over its budget of "+show.Rate(*e.line.MaxRate))
	}
	if facts != nil {
		c.add(Rate, e, e.line.Words()+", "+strings.Join(facts, " and "))
	}
	if a := e.line.Approval; a != nil && a.Expired(c.Now.To) {
		c.add(Expired, e, "its approval expired on "+Day(a.Expires))
	}
}

func (r *Record) sameBranches() bool {
	return len(r.Now.Branches) == 1 && slices.Equal(r.Now.Branches, r.Before.Branches)
}

func (c *comparison) rateChanged(e *entry) bool {
	// A lower bound moves with what is measured, though the traffic does not.
	if e.Now.Seconds <= 0 || e.Before.Seconds <= 0 || (e.Now.AtLeast || e.Before.AtLeast) && !c.sameBranches() {
		return false
	}
	now := *e.Now.rate()
	before := *e.Before.rate()
	low := min(now, before)
	high := max(now, before)
	noise := math.Sqrt((e.Now.Messages + e.Before.Messages) / (e.Now.Seconds * e.Before.Seconds))
	return high >= low*rateFactor && high-low >= max(rateFloor, rateSigmas*noise)
}

func (c *comparison) notes() []string {
	notes := append([]string{}, c.Notes...)
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case !c.Now.Looked:
		note("Nothing was recorded in this period, so changes are unknown. The last record is from %s.", show.Time(c.Latest))
		return notes
	case c.Baseline:
		note("This is the baseline: history begins at %s. Nothing held then counts as new, and there are no earlier rates.", show.Time(c.Reference))
	case c.Before.Seconds <= 0:
		note("No traffic was measured in the period before, so rates are compared with budgets only.")
	case c.Now.Seconds > 0 && !c.sameBranches():
		note("The measured branches changed, so the broker's load and rates marked ≥ cannot be compared.")
	}
	if c.Now.Seconds <= 0 {
		note("No traffic was measured in this period, so rates are unknown.")
	}
	if !c.Visibility.Complete {
		note("Not every subscription was in sight, so there may be more changes. %s", model.SeeDoctor)
	}
	if c.newlyInSight > 0 {
		note("Seen only now, but older than this period: %s in the register.", show.Plural(c.newlyInSight, "wildcard"))
	}
	return notes
}

// Day writes a date.
func Day(t time.Time) string { return t.Format(time.DateOnly) }
