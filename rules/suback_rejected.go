package rules

import (
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

func init() {
	register(&Rule{
		ID: "suback-rejected", Core: true, Rank: 2,
		Needs: model.Refusals,
		Title: "A subscription was refused",
		What: "The broker refused a filter, to the auditor or to another client. " +
			"The refusal is swallowed, and an error, if the client stayed connected and was never granted that filter afterwards. " +
			"It is a note if the filter was granted later, if the client left longer than `long_lived` ago, " +
			"or if it is the auditor's own `$SYS/#`; otherwise a warning.",
		Why: "Many libraries report success whatever the SUBACK says, so the client waits for ever and the publisher gets the blame.",
		Evidence: "The auditor's own SUBACK codes are always known. " +
			"Other clients' need a capture of their connects, or a log or event that records refusals.",
		Fix:      "Grant the filter in the broker's access rules, or change the filter. Make the client check its SUBACK codes.",
		Settings: "`limits.long_lived` (24h).",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    subackRejected,
	})
}

func subackRejected(p *Pass) {
	for _, b := range p.Branches {
		if !b.Measured && b.Code == nil {
			p.Unseen("There is no SUBACK for %s: %s.", b.Filter, b.Outcome)
		}
	}
	for _, r := range p.Refusals {
		code := "the evidence gives no code"
		if r.Code != nil {
			code = r.Code.String()
		} else if r.Self {
			code = "it closed the connection"
		}
		f := model.Finding{Severity: model.Warning, Client: r.Client, Filter: r.Filter}
		f.Advise(p.refusalFix(r)...)
		if r.Client == model.ClientNotLogged {
			f.Client = ""
		}
		client, filter := refusalNames(r)
		f.Message = fmt.Sprintf("%s was refused %s (%s)", client, filter, code)
		f.Evidence = []string{fmt.Sprintf("refused %s (%s)", show.Plural(r.Count, "time"), strings.Join(r.Sources, ", "))}
		if !r.At.IsZero() {
			f.Evidence[0] += ", last at " + show.Time(r.At)
		}
		c := p.Client(r.Client)
		if c != nil && !r.Self {
			f.Evidence = append(f.Evidence, describe(c)...)
		}
		switch {
		case r.Self:
			f.Message = fmt.Sprintf("the broker refused the auditor %s (%s), so nothing there was seen", filter, code)
			if topic.IsSystem(r.Filter) && !p.isBranch(r.Filter) { // keeping $SYS private is good practice
				f.Severity = model.Info
			}
		case r.Granted:
			f.Severity = model.Info
			f.Message += ", and granted it later"
		case (c == nil || !c.Online()) && !r.At.IsZero() && p.End.Sub(r.At) > time.Duration(p.Policy.Limits.LongLived):
			f.Severity = model.Info
			f.Message += fmt.Sprintf(", %s ago, and has left", show.Duration(p.End.Sub(r.At)))
		case r.Stayed:
			f.Severity = model.Error
			f.Message += ", and carried on without it"
		}
		p.Report(f)
	}
}

// refusalNames has words for what a log leaves out.
func refusalNames(r model.SubscribeRefusal) (client, filter string) {
	client, filter = r.Client, r.Filter
	if client == model.ClientNotLogged {
		client = "a client that the log does not name"
	}
	if filter == model.FilterNotLogged {
		filter = "a filter"
	}
	return client, filter
}

func (p *Pass) isBranch(filter string) bool {
	for _, b := range p.Branches {
		if b.Filter == filter {
			return true
		}
	}
	return false
}

func (p *Pass) refusalFix(r model.SubscribeRefusal) []model.Step {
	fix := p.GrantStep(r)
	if r.Code != nil {
		switch *r.Code {
		case wire.InvalidFilter:
			fix = do("Correct the filter: + and # must each be a whole level, and # the last.")
		case wire.WildcardsUnsupported:
			fix = do("Subscribe to exact topics, or turn on wildcards in the broker's settings.")
		case wire.SharedUnsupported:
			fix = do("Drop the $share prefix, or turn on shared subscriptions in the broker's settings.")
		}
	}
	if r.Self {
		return []model.Step{fix, do("Or measure only the branches that this login may read (-t).")}
	}
	return []model.Step{fix}
}

const checkSubacks = "Make the client check its SUBACK codes, so that it reports a refusal."
