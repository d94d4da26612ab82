package rules

import (
	"fmt"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// barredApproval is a filter that the policy gives a client, and the access rules do not.
type barredApproval struct {
	client *model.Client
	filter string
	rule   access.Line
	live   string // a topic that it misses
}

// reportBarredApprovals is for default logging, where a client that is sent nothing shows no filter.
func (p *Pass) reportBarredApprovals() {
	barred := p.barredApprovals()
	if barred == nil {
		return
	}
	var index topic.Index[*barredApproval]
	for _, b := range barred {
		index.Add(topic.Path(b.filter), b)
	}
	for t, matched := range matching(p, &index) {
		for _, b := range matched {
			b.live = t.Name
		}
	}
	reported := map[*model.Client]bool{}
	for _, b := range barred {
		if !reported[b.client] && (b.live != "" || mustGetAll(b.client)) {
			reported[b.client] = true
			p.Report(p.barredFinding(b))
		}
	}
}

func (p *Pass) barredApprovals() (list []*barredApproval) {
	if p.Rules == nil || !p.Coverage.Access.Complete || p.Coverage.Subscriptions.Complete {
		return nil
	}
	holds := map[*model.Client]bool{}
	for _, c := range p.Held() {
		holds[c] = true
	}
	for c := range p.Others() {
		if !c.Online() || holds[c] || c.AllSubscriptionsSeen {
			continue
		}
		for _, filter := range p.Policy.LikelyFilters(c.Session, p.Rules) {
			answer, known := p.Rules.Read(c.Session, topic.Path(filter))
			if known && answer.Extent == access.None && p.Policy.ApprovalFor(c.Session, filter, p.End).Fault == "" {
				list = append(list, &barredApproval{client: c, filter: filter, rule: answer.Line})
			}
		}
	}
	return list
}

func (p *Pass) barredFinding(b *barredApproval) model.Finding {
	f := model.Finding{
		Severity: model.Warning, Client: b.client.Name(), Filter: b.filter,
		Message:  fmt.Sprintf("%s is approved for %s, but the access rules withhold all of it", b.client.Name(), b.filter),
		Evidence: []string{"no rule grants it; see " + b.rule.String()},
		Fix:      "If it still needs that filter, let its login read it. If not, remove the approval.",
	}
	if mustGetAll(b.client) {
		f.Severity = model.Error
	}
	if b.live != "" {
		f.Evidence = append(f.Evidence, "misses "+b.live)
	}
	f.Evidence = append(f.Evidence, describe(b.client)...)
	if grant := p.Rules.GrantRead(b.client.Session, topic.Path(b.filter)); grant != nil {
		f.Advise(after("If it still needs that filter, grant it.", *grant), do("If not, remove the approval."))
	}
	return f
}
