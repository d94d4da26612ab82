package rules

import (
	"iter"
	"slices"

	"mqttaudit/internal/measure"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

const maxUncovered = 20

// approvalKey names an entry under `wildcards:`.
type approvalKey struct{ client, username, filter string }

// handoverRegister sets the policy against the evidence, for the handover report.
func (p *Pass) handoverRegister() model.Register {
	r := model.Register{
		File: p.Policy.File, SHA256: p.Policy.SHA256,
		Approvals: []model.ApprovalUse{}, Absent: p.absentClients(), Paths: []model.HistorianPath{},
	}
	uses := map[approvalKey]int{}
	var historians topic.Index[bool]
	feeds := p.historianFeeds()
	for sub, c := range p.Held() {
		if a := sub.Approval; a != nil {
			uses[approvalKey{a.Client, a.Username, a.Filter}]++
		}
		if f := feeds[sub.Path()]; policy.Role(c.Role) == policy.Historian && f != nil {
			historians.Add(sub.Path(), true)
			r.Paths = append(r.Paths, model.HistorianPath{
				Client: sub.Client, Filter: sub.Filter, GrantedQoS: sub.QoS, Measured: sub.Exhaustive() && !p.lacksTopics(),
				QoS0: f.qos0.count, QoS1: f.topics - f.qos0.count - f.unsampled.count, Unsampled: f.unsampled.count, Sparkplug: f.sparkplug,
			})
		}
	}
	for _, w := range p.Policy.Wildcards {
		use := model.ApprovalUse{Approval: *w.Approval(p.End), Subscriptions: uses[approvalKey{w.Client, w.Username, w.Filter}]}
		use.Needed = use.Subscriptions == 0 && p.isMissed(w.Client)
		r.Approvals = append(r.Approvals, use)
	}
	r.Uncovered = measure.Divide(p.telemetryOutside(&historians), maxUncovered)
	return r
}

// absentClients is the policy's entries that no client in the evidence matches.
func (p *Pass) absentClients() []model.ListedClient {
	present := make(map[*policy.ClientEntry]bool, len(p.Policy.Clients))
	for i := range p.Clients {
		for _, id := range p.Policy.EntriesFor(p.Clients[i].Session) {
			present[id.Entry] = present[id.Entry] || id.Fit != policy.Differs
		}
	}
	absent := []model.ListedClient{}
	for i := range p.Policy.Clients {
		e := &p.Policy.Clients[i]
		if !present[e] {
			absent = append(absent, model.ListedClient{ID: e.ID, Role: string(e.Role), Owner: e.Owner})
		}
	}
	return absent
}

// telemetryOutside yields the telemetry topics that none of the paths match.
func (p *Pass) telemetryOutside(paths *topic.Index[bool]) iter.Seq[rates.Topic] {
	var isOutside, matched []bool // found once, as the topics are gone through twice
	for t := range p.AllTopics {
		matched = paths.Match(matched[:0], t.Name)
		isOutside = append(isOutside, len(matched) == 0 && isTelemetry(p.Policy.Classify(t.Name)))
	}
	return func(yield func(rates.Topic) bool) {
		i := 0
		for t := range p.AllTopics {
			if isOutside[i] && !yield(t) {
				return
			}
			i++
		}
	}
}

func isTelemetry(kinds policy.Category) bool {
	return kinds&policy.Telemetry != 0 && kinds&(policy.Command|policy.Config|policy.Debug) == 0
}

// isMissed reports whether an approval's pattern names a required client that is not connected.
func (p *Pass) isMissed(pattern string) bool {
	return slices.ContainsFunc(p.missing[:min(len(p.missing), maxCompared)], func(e *policy.ClientEntry) bool {
		return policy.MatchID(e.ID, pattern) || policy.MatchID(pattern, e.ID)
	})
}
