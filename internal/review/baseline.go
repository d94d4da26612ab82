package review

import "mqttaudit/internal/model"

// Baseline is what a later audit needs of an earlier result.
type Baseline struct {
	look    *Look
	figures model.Figures
}

// NewBaseline keeps no part of the result alive that it does not need.
func NewBaseline(r *model.Result) *Baseline { return &Baseline{LookAt(r), r.Figures()} }

// Compare sets a later result against it.
func (b *Baseline) Compare(r *model.Result) *model.Comparison {
	now := LookAt(r)
	rec := Between(b.look, now)
	rec.Visibility = model.Visibility{Complete: rec.Visibility.Complete} // the audit itself says what is missing
	reviewed := compare(rec, registerFor(rec, nil, 1))
	c := &model.Comparison{Before: b.figures, After: r.Figures(), Changes: []model.Difference{}, Notes: reviewed.Notes}
	listed := reviewed.Changes[:min(len(reviewed.Changes), model.MaxDifferences)]
	for _, change := range listed {
		c.Changes = append(c.Changes, model.Difference{Change: string(change.Change), Client: change.Client, Filter: change.Filter, Detail: change.Detail})
	}
	c.MoreChanges = len(reviewed.Changes) - len(listed)
	if !c.Before.Complete {
		c.Notes = append(c.Notes, "The baseline may have missed subscriptions, so its counts may be low.")
	}
	sameTraffic := c.Before.Rate != nil && c.After.Rate != nil && rec.sameBranches()
	c.Like = sameTraffic && b.look.broker == now.broker && c.Before.At.Before(c.After.At) && c.Before.Complete && c.After.Complete
	return c
}
