package rules

import (
	"cmp"
	"fmt"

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
		f.Fix = word(x, f, c)
	}
}

var linesOf = map[string]func(*fixer, *model.Finding, *model.Client) string{
	"broad-filter":     (*fixer).forBroad,
	"unowned-wildcard": (*fixer).forUnowned,
	"unknown-client":   (*fixer).forUnknown,
	"suback-rejected":  (*fixer).forRefused,
}

func (x *fixer) forBroad(f *model.Finding, c *model.Client) string {
	fix := f.Fix
	switch line := x.approvalLine(f, c); {
	case x.Policy.Identify(c.Session).Fit == policy.Differs:
		fix = "It is not the client that the policy lists, so no approval of that one counts. See its unknown-client finding."
	case line != "":
		fix += " The line for that is " + line + "."
	}
	hasWork := x.Policy.EntryOf(c.Session) != nil || isCollector(c) || c.Bridge || x.Policy.ApprovalFor(c.Session, f.Filter, x.End) != nil
	if hasWork || x.Rules == nil {
		return fix
	}
	return fix + " " + x.shutOut(c)
}

func (x *fixer) forUnowned(f *model.Finding, c *model.Client) string {
	if line := x.approvalLine(f, c); line != "" {
		return "Remove the subscription, or approve it under `wildcards:` in the policy: " + line + "."
	}
	return f.Fix
}

func (x *fixer) forUnknown(_ *model.Finding, c *model.Client) string {
	return "Find out whose it is. If it belongs here, list it under `clients:` in the policy" + x.clientLine(c) + ". " + x.shutOut(c)
}

func (x *fixer) forAuditor(_ *model.Finding, c *model.Client) string {
	return "If this is your own `mqttaudit serve` or `watch`, list it under `clients:` in the policy" + x.clientLine(c) +
		". Anyone can take such an ID, so make sure first. " + x.shutOut(c)
}

// forRefused keeps the general advice unless the broker's rules are known to be the cause.
func (x *fixer) forRefused(f *model.Finding, c *model.Client) string {
	var grant *model.Change
	if x.Rules != nil && f.Filter != model.FilterNotLogged {
		grant = x.Rules.LetSubscribe(c.Session, f.Filter)
	}
	if grant == nil {
		return f.Fix
	}
	fix := "If it needs that filter, grant it. "
	if len(x.Policy.Clients) > 0 && x.Policy.EntryOf(c.Session) == nil {
		fix = "The policy does not list it, so grant it nothing until you know whose it is. "
	}
	fix += grant.String()
	if others := x.othersOf(c); c.User != "" && others.count > 0 {
		fix += fmt.Sprintf(" That also goes for %s, with the same login.", others)
	}
	if line := x.approvalLine(f, c); line != "" {
		fix += " Approve it under `wildcards:` in the policy: " + line + "."
	}
	return fix + " Make the client check its SUBACK codes."
}

// approvalLine is empty if the filter has an entry, or no line can name it.
func (x *fixer) approvalLine(f *model.Finding, c *model.Client) string {
	w, ok := x.propose.Approval(c.Session, f.Filter)
	if !ok || !topic.HasWildcard(f.Filter) || topic.Validate(f.Filter) != nil || x.Policy.ApprovalFor(c.Session, f.Filter, x.End) != nil {
		return ""
	}
	w.Owner, w.Purpose = cmp.Or(c.Owner, "NAME"), "WHY"
	return "`- " + w.Line() + "`"
}

func (x *fixer) clientLine(c *model.Client) string {
	e, ok := x.propose.Client(c.Session)
	if !ok {
		return ""
	}
	e.Owner = "NAME"
	return ": `- " + e.Line() + "`"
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
func (x *fixer) shutOut(c *model.Client) string {
	if c.User == "" {
		return "It has no user name, or the evidence gives none. " +
			"Before you close its way in, make sure that every listed client has a login of its own."
	}
	if x.isShutOut(c) {
		already := fmt.Sprintf("The access rules already leave its login %s nothing to get or send", c.User)
		if !x.Coverage.Access.Complete {
			already += ", if the broker has loaded them"
		}
		return already + ". To end this finding, stop the client on its own machine."
	}
	if others := x.othersOf(c); others.count > 0 {
		return fmt.Sprintf("Do not withdraw its login %s yet: that would also cut off %s. Move them to another login first.", c.User, others)
	}
	advice := fmt.Sprintf("No listed client in sight uses its login %s. Withdraw it only if this client does not belong, and none that is away has it.", c.User)
	if unknown := x.users[""]; len(unknown) > 0 {
		advice = fmt.Sprintf("No login is known for %s, so make sure that it is not %s before you withdraw that.", show.List(unknown, 3), c.User)
	} else if !x.Coverage.Clients.Complete {
		advice = fmt.Sprintf("Not every client is in sight, so make sure that no other uses its login %s before you withdraw that.", c.User)
	}
	if x.Rules != nil {
		if change := x.Rules.ShutOut(c.Session); change != nil {
			advice += " " + change.String()
		}
	}
	return advice
}
