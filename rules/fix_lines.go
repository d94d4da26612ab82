package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// maxWithLines is how many findings get their own lines, the worst first.
const maxWithLines = 200

// fixer words fixes with the lines to paste into this policy, and into this broker's rules.
type fixer struct {
	*Pass
	propose *policy.Proposer
	// users names who has each login, in sight or by the policy. Those whose login is not known are under "".
	users map[string][]string
}

// giveLines completes the fixes of the findings that an entry in the policy, or a change of rights, would end.
func (p *Pass) giveLines(r *model.Result) {
	var x *fixer
	for i := range r.Findings[:min(len(r.Findings), maxWithLines)] {
		f := &r.Findings[i]
		word := linesOf[f.Rule]
		c := p.Client(f.Client)
		if word == nil || f.Severity == model.Info || c == nil || c.ID == "" || c.Self {
			continue
		}
		if x == nil {
			x = &fixer{p, p.Policy.Proposer(p.Snapshot), p.usersOfLogins()}
		}
		if p.auditors[c.ID] != nil && f.Rule != "suback-rejected" {
			word = (*fixer).forAuditor
		}
		f.Advise(word(x, f, c)...)
	}
}

var linesOf = map[string]func(*fixer, *model.Finding, *model.Client) []model.Step{
	"broad-filter":     (*fixer).forBroad,
	"unowned-wildcard": (*fixer).forUnowned,
	"unknown-client":   (*fixer).forUnknown,
	"suback-rejected":  (*fixer).forRefused,
}

func (x *fixer) forBroad(f *model.Finding, c *model.Client) []model.Step {
	steps := f.Advice()
	if x.Policy.Identify(c.Session).Fit == policy.Differs {
		steps = []model.Step{do("Find out whose it is. It is not the client that the policy lists, so that client's approvals do not count.")}
	} else {
		steps = append(steps, x.approval("If it needs all of that, approve it.", f, c)...)
	}
	hasWork := x.Policy.EntryOf(c.Session) != nil || isCollector(c) || c.Bridge || x.Policy.ApprovalFor(c.Session, f.Filter, x.End) != nil
	if hasWork || x.Rules == nil {
		return steps
	}
	return append(steps, x.shutOut(c))
}

func (x *fixer) forUnowned(f *model.Finding, c *model.Client) []model.Step {
	if approve := x.approval("If it is needed, approve it.", f, c); approve != nil {
		return append(approve, do("If not, remove the subscription."))
	}
	return f.Advice()
}

func (x *fixer) forUnknown(_ *model.Finding, c *model.Client) []model.Step {
	return []model.Step{x.listing("Find out whose it is. If it belongs here, list it.", c), x.shutOut(c)}
}

func (x *fixer) forAuditor(_ *model.Finding, c *model.Client) []model.Step {
	const check = "Anyone can take such an ID, so check that this is your own mqttaudit."
	if len(x.Policy.Clients) == 0 { // a list of one would make every other client unknown
		return []model.Step{do(check + " If so, let it end, or list it with the site's clients in the policy."), x.shutOut(c)}
	}
	return []model.Step{x.listing(check+" If so, list it.", c), x.shutOut(c)}
}

// forRefused keeps the general advice unless the broker's rules are known to be the cause.
func (x *fixer) forRefused(f *model.Finding, c *model.Client) []model.Step {
	var grant *model.Step
	if x.Rules != nil && f.Filter != model.FilterNotLogged {
		grant = x.Rules.LetSubscribe(c.Session, f.Filter)
	}
	if grant == nil {
		return append(f.Advice(), do(checkSubacks))
	}
	condition := "If it needs that filter, grant it."
	if len(x.Policy.Clients) > 0 && x.Policy.EntryOf(c.Session) == nil {
		condition = "The policy does not list it, so grant it nothing until you know whose it is."
	}
	if others := x.othersOf(c); c.User != "" && others.count > 0 {
		condition += fmt.Sprintf(" That also goes for %s, with the same login.", others)
	}
	return slices.Concat([]model.Step{after(condition, *grant)}, x.approval("Then approve it.", f, c), []model.Step{do(checkSubacks)})
}

// after puts a condition before a step, so that the two are never shown apart.
func after(condition string, step model.Step) model.Step {
	step.Do = strings.TrimSpace(condition + " " + step.Do)
	return step
}

// approval is no step if the filter has an entry, or no line can name it.
func (x *fixer) approval(text string, f *model.Finding, c *model.Client) []model.Step {
	w, ok := x.propose.Approval(c.Session, f.Filter)
	if !ok || !topic.HasWildcard(f.Filter) || topic.Validate(f.Filter) != nil || x.Policy.ApprovalFor(c.Session, f.Filter, x.End) != nil {
		return nil
	}
	w.Owner, w.Purpose = cmp.Or(c.Owner, policy.BlankOwner), policy.BlankPurpose
	return []model.Step{x.Policy.StepToApprove(text, w)}
}

func (x *fixer) listing(text string, c *model.Client) model.Step {
	e, ok := x.propose.Client(c.Session)
	if !ok {
		return do(text + " Add it under `clients:` in the policy.")
	}
	e.Owner = policy.BlankOwner
	return x.Policy.StepToList(text, e)
}

// usersOfLogins puts the listed clients first, as they matter most.
func (p *Pass) usersOfLogins() map[string][]string {
	users, unlisted := map[string][]string{}, map[string][]string{}
	present := map[*policy.ClientEntry]bool{}
	for c := range p.Sessions() {
		e := p.Policy.EntryOf(c)
		switch {
		case c.Self, c.Anonymous, p.opens(c.Name()):
		case e != nil || p.knownAuditors[c.ID]:
			users[c.User] = append(users[c.User], c.Name())
			present[e] = present[e] || c.User != ""
		case c.User != "" && c.Online() && p.auditors[c.ID] == nil:
			unlisted[c.User] = append(unlisted[c.User], c.Name())
		}
	}
	for i := range p.Policy.Clients {
		if e := &p.Policy.Clients[i]; e.Username != "" && !present[e] {
			users[e.Username] = append(users[e.Username], "the policy's "+e.ID)
		}
	}
	if login := cmp.Or(p.Broker.Login, p.Policy.Settings.Username); login != "" {
		users[login] = append(users[login], "the auditor")
	}
	for login, names := range unlisted {
		users[login] = append(users[login], names...)
	}
	return users
}

// othersOf is who else has a client's login.
func (x *fixer) othersOf(c *model.Client) (others examples) {
	for _, name := range x.users[c.User] {
		if name != c.Name() {
			others.add(name)
		}
	}
	return others
}

func (x *fixer) isShutOut(c *model.Client) bool {
	if x.Rules == nil {
		return false
	}
	none := func(answer access.Answer, known bool) bool { return known && answer.Extent == access.None }
	return none(x.Rules.Read(c.Session, "#")) && none(x.Rules.Read(c.Session, "$SYS/#")) && none(x.Rules.Write(c.Session, "#"))
}

// shutOut says how to withdraw a stranger's login, or whom that would cut off too.
func (x *fixer) shutOut(c *model.Client) model.Step {
	if c.User == "" {
		return do("No login is known for it. Before you close its way in, give every listed client a login of its own.")
	}
	if x.isShutOut(c) {
		already := fmt.Sprintf("The access rules already leave its login %s nothing to get or send", c.User)
		if !x.Coverage.Access.Complete {
			already += ", if the broker has loaded them"
		}
		return do(already + ". To end this finding, stop the client on its own machine.")
	}
	if others := x.othersOf(c); others.count > 0 {
		return do(fmt.Sprintf("Do not withdraw its login %s yet: that would also cut off %s. Move them to another login first.", c.User, others))
	}
	condition := fmt.Sprintf("If it does not belong here, withdraw its login %s, but only if no other client uses it.", c.User)
	switch unknown := x.users[""]; {
	case len(unknown) > 0:
		condition += fmt.Sprintf(" No login is known for %s.", show.List(unknown, 3))
	case !x.Coverage.Clients.Complete:
		condition += " Not every client is in sight."
	default:
		condition += " No client in sight does."
	}
	if x.Rules != nil {
		if change := x.Rules.ShutOut(c.Session); change != nil {
			return after(condition, *change)
		}
	}
	return do(condition)
}
