package model

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mqttaudit/internal/show"
)

// Load reads a saved result.
func Load(in io.Reader) (*Result, error) {
	r := new(Result)
	err := decode(in, r)
	limit, pastLimit := errors.AsType[limitError](err)
	switch {
	case r.Schema > Schema:
		return nil, fmt.Errorf("it has schema %d, from a newer mqttaudit; this one reads up to %d", r.Schema, Schema)
	case pastLimit:
		return nil, limit
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut short")
	case err != nil:
		return nil, fmt.Errorf("it is not the JSON result of an audit: %w", err)
	case r.Schema < 1 || r.Checks == nil:
		return nil, errors.New("it is not the JSON result of an audit; save one with `mqttaudit audit -o result.json`")
	}
	// Rules and outputs rely on what follows, and the file may have been edited.
	nameless := slices.ContainsFunc(r.Clients, func(c Client) bool { return c.Session == nil })
	if nameless || slices.ContainsFunc(r.Subscriptions, func(s Subscription) bool { return s.Holding == nil }) {
		return nil, errors.New("it has a client or a subscription with no fields")
	}
	slices.SortStableFunc(r.Clients, func(a, b Client) int { return strings.Compare(a.Name(), b.Name()) })
	for _, sub := range r.Subscriptions {
		if r.Client(sub.Client) == nil {
			return nil, fmt.Errorf("it has a subscription of %q, but no such client", sub.Client)
		}
		if sub.Share != nil && sub.Load == nil {
			return nil, fmt.Errorf("the subscription of %q to %q has a share, but no load", sub.Client, sub.Filter)
		}
	}
	for _, c := range r.Clients {
		if c.Publishes == nil && c.Wire != nil { // earlier releases had them only there
			c.Publishes = c.Wire.Publishes
		}
	}
	if r.Outcome == "" {
		r.deriveCoverage()
		r.deriveDeliveries()
	}
	if a := &r.Coverage.Access; !a.Complete && a.Missing == "" {
		*a = Visibility{Unobserved: true, Missing: "The audit did not read the access rules.", Remedy: "Audit again."}
	}
	return r.FailingOn(cmp.Or(r.FailOn, Warning)), nil
}

// deriveCoverage gives a result from the first release the kinds of fact that it did not store.
func (r *Result) deriveCoverage() {
	c := &r.Coverage
	observed := func(seen bool, what string) Visibility {
		if seen {
			return Visibility{Complete: true}
		}
		return Visibility{Unobserved: true, Missing: "The audit had no source of " + what + ".", Remedy: "Audit again."}
	}
	c.Connects = observed(c.SeesConnects, "connects")
	c.Drops = observed(c.Dropped != nil || slices.ContainsFunc(r.Clients, func(c Client) bool { return c.Dropped != nil }), "drops")
	c.Deliveries = observed(slices.ContainsFunc(r.Clients, func(c Client) bool { return c.DeliveriesSeen }), "deliveries")
	c.Traffic = observed(r.Totals.Seconds > 0, "traffic")
	for i, g := range c.Gaps {
		measures := g.Source == "probe" || r.Broker.Protocol == "" && strings.HasPrefix(g.Source, "capture")
		if measures && g.Kind != GapPartial {
			c.Traffic = Visibility{Missing: fmt.Sprintf("Some traffic was missed (%s).", g), Remedy: "Audit again."}
		}
		if g.Source == savedResult {
			c.Gaps[i].Code = TopicsNotSaved
		}
	}
}

const savedResult = "saved result"

// Evidence returns the Snapshot of a saved result, to judge it again. Rules
// then see only the topics that were saved, and a gap says so if those are not all.
func (r *Result) Evidence() *Snapshot {
	s := r.Snapshot
	// The first release stored its advice with this word where the filter goes.
	s.Broker.Advice.Access = strings.ReplaceAll(s.Broker.Advice.Access, "FILTER", "<filter:shell>")
	s.AllTopics = slices.Values(s.Topics)
	if len(s.Topics) < s.Totals.Topics && !s.Coverage.HasGap(TopicsNotSaved) {
		detail := fmt.Sprintf("it lists %s of %s; audit with --top 0 to judge them all again", show.Count(len(s.Topics)), show.Plural(s.Totals.Topics, "topic"))
		s.Coverage.Gaps = append(slices.Clip(s.Coverage.Gaps), Gap{Source: savedResult, Code: TopicsNotSaved, Kind: GapLimit, Detail: detail})
	}
	return &s
}
