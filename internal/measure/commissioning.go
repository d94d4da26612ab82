package measure

import (
	"slices"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

// retainedSlack allows for $SYS values that come and go between the two counts.
const retainedSlack = 10

// Retained is the retained snapshot, from the meter that counted it.
func Retained(s *model.Snapshot, meter *rates.Meter) *model.Retained {
	measured := s.Measured()
	view := meter.View(measured)
	r := &model.Retained{Sum: view.Totals.Sum, Branches: []model.BranchTotal{}, AllTopics: view.Topics()}
	for i, load := range view.Loads {
		r.Branches = append(r.Branches, model.BranchTotal{Filter: measured[i], Topics: load.Topics, Sum: load.Sum})
	}
	if len(measured) == 1 {
		r.Branches = Divide(view.Topics(), maxBranchTotals)
	}
	if count, ok := s.Broker.Counters[model.StatRetained]; ok && slices.Contains(measured, "#") {
		r.Expected = new(max(0, count-int64(len(s.Broker.Sys))))
	}
	return r
}

// Sparkplug works out what the edge nodes' births come to. It is nil if there are none.
func Sparkplug(nodes []model.EdgeNode) *model.Sparkplug {
	if len(nodes) == 0 {
		return nil
	}
	var r model.Rebirth
	for _, n := range nodes {
		if n.BirthBytes != nil {
			r.Measured++
			r.Messages += float64(n.BirthMessages)
			r.PayloadBytes += float64(*n.BirthBytes)
		}
		if n.Metrics != nil {
			r.Metrics += float64(*n.Metrics)
		}
	}
	if r.Measured == 0 {
		return &model.Sparkplug{Nodes: nodes}
	}
	scale := float64(len(nodes)) / float64(r.Measured)
	r.Messages *= scale
	r.PayloadBytes *= scale
	r.Metrics *= scale
	return &model.Sparkplug{Nodes: nodes, Rebirth: &r}
}

// Recovery is how long after a burst the broker held about what it did before; nil if that was not seen.
func Recovery(b *rates.Burst, backlogs []evidence.Backlog) *float64 {
	after := slices.IndexFunc(backlogs, func(p evidence.Backlog) bool { return p.At.After(b.Start) })
	if after < 1 || b.Ongoing {
		return nil
	}
	normal := backlogs[after-1].Stored + max(10, int64(b.Messages/100))
	for _, p := range backlogs[after:] {
		if p.At.After(b.End()) && p.Stored <= normal {
			return new(p.At.Sub(b.End()).Seconds())
		}
	}
	return nil
}
