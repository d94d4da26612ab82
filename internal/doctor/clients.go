package doctor

import (
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const maxNamed = 20

// reconnectClients is for connections that are older than the evidence. It takes
// a live source of connects, with no gap that would hide them again.
func reconnectClients(r *model.Result) *Step {
	c := &r.Coverage
	isOpen := func(g model.Gap) bool { return g.Affects.Has(model.Subscriptions) && slices.Contains(blinding, g.Code) }
	if !c.Connects.Complete || len(r.Broker.Counters) == 0 || slices.ContainsFunc(c.Gaps, isOpen) {
		return nil
	}
	names := olderThanTheEvidence(r)
	if names == nil {
		return nil
	}
	return &Step{
		Do: fmt.Sprintf("Restart %s, one at a time, so that the evidence has each one's name and filters. The broker stays up.",
			show.List(names, maxNamed)),
		Cost: "A client with a clean session misses what is published while it is away, so choose a quiet time. " +
			"One that only resumes its session needs a clean start, which discards its queued messages.",
	}
}

// blinding is the gaps that would hide a new subscribe too.
var blinding = []model.GapCode{model.NoSubscribes, model.NoUnsubscribes, model.NeverMarked, model.MarkMissing}

func olderThanTheEvidence(r *model.Result) []string {
	certain, doubted := map[string]bool{}, map[string]bool{}
	for _, sub := range r.Subscriptions {
		if sub.Presumed || sub.Inferred {
			doubted[sub.Client] = true
		} else {
			certain[sub.Client] = true
		}
	}
	// Those in doubt come first. Others may hold a quiet filter, but are disturbed only if that is not enough.
	var first, others []string
	for _, c := range r.Clients {
		name := c.Name()
		switch {
		case c.Self || c.Gone || c.Offline():
		case !r.Coverage.Clients.Complete && (c.ID == "" || c.Presumed), !r.Coverage.Subscriptions.Complete && doubted[name]:
			first = append(first, name)
		case !r.Coverage.Subscriptions.Complete && !c.AllSubscriptionsSeen && !certain[name]:
			others = append(others, name)
		}
	}
	if first != nil {
		return first
	}
	return others
}
