package rules

import (
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
)

// findAuditors notes the connections, past ones too, that have an ID of mqttaudit's kind and are not this run's.
func (s *shared) findAuditors(snap *model.Snapshot, site *policy.Policy) {
	s.auditors, s.knownAuditors = map[string]*model.Session{}, map[string]bool{}
	note := func(c *model.Session) {
		if !c.Self && strings.HasPrefix(c.ID, model.IDPrefix) && s.auditors[c.ID] == nil {
			s.auditors[c.ID], s.knownAuditors[c.ID] = c, site.IsAuditor(c)
		}
	}
	for c := range snap.Sessions() {
		note(c)
	}
	for _, r := range snap.Refusals {
		note(&model.Session{ID: r.Client, User: r.User, Self: r.Self})
	}
}

// joinAuditors makes one finding of all that are about the connections of one login on one machine.
// It keeps the worst, so that a client gains nothing by taking such an ID.
func (p *Pass) joinAuditors(r *model.Result) {
	type program struct{ login, host string }
	groups := map[program][]*model.Finding{}
	for i := range r.Findings {
		if c := p.auditors[r.Findings[i].Client]; c != nil {
			key := program{c.User, policy.IP(c.Address).String()}
			groups[key] = append(groups[key], &r.Findings[i])
		}
	}
	toldUnder := map[string]string{}
	for _, group := range groups {
		kept := slices.MaxFunc(group, func(a, b *model.Finding) int { return int(a.Severity - b.Severity) })
		var also []string
		for _, f := range group {
			if f != kept {
				also = append(also, f.Message)
				kept.Explains = append(kept.Explains, model.Consequence{Rule: f.Rule, Client: f.Client, Filter: f.Filter})
				toldUnder[f.Rule] = kept.Rule
				f.Rule = ""
			}
		}
		if also != nil {
			kept.Evidence = append(kept.Evidence, "with the same login and address: "+show.List(also, 3))
		}
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f model.Finding) bool { return f.Rule == "" })
	for i := range r.Checks {
		c := &r.Checks[i]
		if under := toldUnder[c.Rule]; under != "" && under != c.Rule && c.ToldUnder == nil {
			c.ToldUnder = []string{under}
			c.Reason = sentences("What it found of another mqttaudit is listed under "+under+".", c.Reason)
		}
	}
}
