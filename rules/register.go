package rules

import (
	"slices"

	"mqttaudit/internal/measure"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

const maxUncovered = 20

// register sets the policy against the evidence, for the handover report.
func (p *Pass) register() model.Register {
	r := model.Register{
		File: p.Policy.File, SHA256: p.Policy.SHA256,
		Approvals: []model.ApprovalUse{}, Absent: []model.ListedClient{}, Paths: []model.HistorianPath{},
	}
	uses := map[[2]string]int{}
	var historians topic.Index[bool]
	feeds := p.historianFeeds()
	for sub, c := range p.Held() {
		if a := sub.Approval; a != nil {
			uses[[2]string{a.Client, a.Filter}]++
		}
		if f := feeds[topic.Path(sub.Filter)]; policy.Role(c.Role) == policy.Historian && f != nil {
			historians.Add(topic.Path(sub.Filter), true)
			r.Paths = append(r.Paths, model.HistorianPath{
				Client: sub.Client, Filter: sub.Filter, GrantedQoS: sub.QoS, Measured: sub.Exhaustive() && !p.lacksTopics(),
				QoS0: f.lossy.count, QoS1: f.topics - f.lossy.count - f.unsampled.count, Unsampled: f.unsampled.count, Sparkplug: f.sparkplug,
			})
		}
	}
	for _, w := range p.Policy.Wildcards {
		r.Approvals = append(r.Approvals, model.ApprovalUse{Approval: *w.Approval(p.End), Subscriptions: uses[[2]string{w.Client, w.Filter}]})
	}

	present := map[*policy.ClientEntry]bool{}
	for i := range p.Clients {
		present[p.Policy.Entry(p.Clients[i].Name())] = true
	}
	for i := range p.Policy.Clients {
		e := &p.Policy.Clients[i]
		shadowed := !present[e] && e.IsPattern() && slices.ContainsFunc(p.Clients, func(c model.Client) bool { return policy.MatchID(e.ID, c.ID) })
		if !present[e] && !shadowed && (e.IsPattern() || p.Client(e.ID) == nil) {
			r.Absent = append(r.Absent, model.ListedClient{ID: e.ID, Role: string(e.Role), Owner: e.Owner})
		}
	}

	r.Uncovered = measure.Divide(func(yield func(rates.Topic) bool) {
		var matched []bool
		for t := range p.AllTopics {
			if matched = historians.Match(matched[:0], t.Name); len(matched) > 0 {
				continue
			}
			if kinds := p.Policy.Classify(t.Name); kinds&policy.Telemetry != 0 && kinds&(policy.Command|policy.Config|policy.Debug) == 0 && !yield(t) {
				return
			}
		}
	}, maxUncovered)
	return r
}
