package rules

import (
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
)

// fixForAll gives a crowd one entry for the policy, if that is what its findings lack.
func (p *Pass) fixForAll(c *crowd) []model.Step {
	first := c.findings[0]
	switch {
	case first.Rule == "unknown-client" && p.Policy.Identify(p.SessionOf(first.Client)).Entry == nil:
		entry := policy.ClientEntry{ID: c.pattern, Username: p.loginOf(c), Owner: policy.BlankOwner}
		return []model.Step{p.Policy.StepToList(c.caution()+"Find out whose they are. If all belong here, list them.", entry)}
	case first.Rule == "unowned-wildcard" && !p.hasEntry(first):
		return []model.Step{p.approvalOf(c, "If they are needed, approve them all."), do("If not, remove the subscriptions.")}
	case first.Rule == "broad-filter" && first.Filter != "" && first.Severity > model.Info && !p.hasEntry(first):
		narrow := do("Stop them on their own machines, or narrow their filter to the branches that they use.")
		if slices.ContainsFunc(c.findings, func(f *model.Finding) bool { return f.Fix == keepConnected }) {
			narrow = do("Leave them connected. Narrow their filter, unless they need all of that.")
		}
		return []model.Step{narrow, p.approvalOf(c, "If every one needs all of that, approve them.")}
	case first.Rule == "role-scope" && first.Severity > model.Info:
		return []model.Step{do(first.Fix), p.approvalOf(c, "If it is meant, approve them all.")}
	}
	steps := slices.Clone(first.Advice())
	if slices.ContainsFunc(c.findings, func(f *model.Finding) bool { return f.Fix != first.Fix }) {
		steps[0] = after("For "+first.Client+", and likewise for the others:", steps[0])
	}
	return steps
}

func (p *Pass) approvalOf(c *crowd, text string) model.Step {
	entry := policy.WildcardEntry{Client: c.pattern, Username: p.loginOf(c), Filter: c.filter, Owner: policy.BlankOwner, Purpose: policy.BlankPurpose}
	return p.Policy.StepToApprove(c.caution()+text, entry)
}

// hasEntry reports whether the subscription of a finding has an approval, valid or not.
func (p *Pass) hasEntry(f *model.Finding) bool {
	if p.withEntry == nil {
		p.withEntry = map[[2]string]bool{}
		for sub := range p.Held() {
			if sub.Approval != nil {
				p.withEntry[[2]string{sub.Client, sub.Filter}] = true
			}
		}
	}
	return p.withEntry[[2]string{f.Client, f.Filter}]
}

// loginOf is the user name that a whole crowd has, %c if each has its ID, or else empty.
func (p *Pass) loginOf(c *crowd) string {
	all := func(login func(id string) string) bool {
		return !slices.ContainsFunc(c.ids, func(id string) bool { return p.Client(id) == nil || p.Client(id).User != login(id) })
	}
	switch {
	case all(func(id string) string { return id }):
		return "%c"
	case all(func(string) string { return p.Client(c.ids[0]).User }):
		return p.Client(c.ids[0]).User
	}
	return ""
}

func (c *crowd) caution() string {
	if c.suspects == nil {
		return ""
	}
	return "First deal with the broad filter of " + show.List(c.suspects, 3) + ", as " + c.pattern + " matches that too. "
}

func matchingIDs(pattern string, ids []string) (found []string) {
	for _, id := range ids {
		if policy.MatchID(pattern, id) {
			found = append(found, id)
		}
	}
	return found
}
