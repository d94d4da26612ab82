// Package rules holds the checks that judge a Snapshot by a policy.
// A check does no I/O and reads no clock.
package rules

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/rates"
)

// Rule is a check and its documentation.
type Rule struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Core rules must be fully checked for an all-clear.
	Core bool `json:"core"`
	// Rank orders findings of one severity: the most useful has the lowest.
	Rank int `json:"-"`

	What     string `json:"what"`
	Why      string `json:"why"`
	Needs    string `json:"needs"`
	Fix      string `json:"fix"`
	Settings string `json:"settings"`
	Waiver   string `json:"waiver"`

	Check func(*Pass) `json:"-"`
}

var all []*Rule

func register(r *Rule) {
	all = append(all, r)
	slices.SortFunc(all, func(a, b *Rule) int { return cmp.Or(a.Rank-b.Rank, strings.Compare(a.ID, b.ID)) })
}

// All returns the rules, the most useful first.
func All() []*Rule { return slices.Clone(all) }

// IDs returns the rules' IDs.
func IDs() []string {
	var ids []string
	for _, r := range all {
		ids = append(ids, r.ID)
	}
	return ids
}

// Describe gives saved checks what an earlier release did not store with them.
func Describe(checks []model.Check) {
	for i := range checks {
		c := &checks[i]
		if rule := Find(c.Rule); rule != nil && c.Title == "" {
			c.Title = rule.Title
			c.CoreOff = rule.Core && !c.Core
		}
	}
}

// Find returns a rule by ID, or nil.
func Find(id string) *Rule {
	if i := slices.IndexFunc(all, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

// Pass is one rule's run over a Snapshot.
type Pass struct {
	*model.Snapshot
	Policy *policy.Policy

	*shared
	findings   []model.Finding
	unseen     []string
	blind      bool
	readTopics bool
}

// shared is what is worked out once for all rules.
type shared struct {
	holders []*model.Client // of each subscription
	feeds   map[string]*feed
}

// Report adds a finding.
func (p *Pass) Report(f model.Finding) { p.findings = append(p.findings, f) }

// Unseen says, in sentences, what the check could not see and how to see it.
func (p *Pass) Unseen(format string, args ...any) {
	p.unseen = append(p.unseen, fmt.Sprintf(format, args...))
}

// Blind is Unseen for a check that had nothing to go on.
func (p *Pass) Blind(format string, args ...any) {
	p.blind = true
	p.Unseen(format, args...)
}

// Needs makes the check partial unless a kind of fact is known for every client.
func (p *Pass) Needs(v model.Visibility) {
	if !v.Complete {
		p.Unseen("%s %s", v.Missing, v.Remedy)
	}
}

// Held yields the subscriptions of everyone but the auditor, heaviest first.
func (p *Pass) Held() iter.Seq2[*model.Subscription, *model.Client] {
	return func(yield func(*model.Subscription, *model.Client) bool) {
		for i := range p.Subscriptions {
			if sub := &p.Subscriptions[i]; !sub.Self && !yield(sub, p.holders[i]) {
				return
			}
		}
	}
}

// Traffic yields every measured topic.
func (p *Pass) Traffic() iter.Seq[rates.Topic] {
	p.readTopics = true
	return p.AllTopics
}

func (p *Pass) lacksTopics() bool {
	return slices.ContainsFunc(p.Coverage.Gaps, func(g model.Gap) bool { return g.Source == model.SavedResult })
}

// Others yields every client but the auditor and those that have left.
func (p *Pass) Others() iter.Seq[*model.Client] {
	return func(yield func(*model.Client) bool) {
		for i := range p.Clients {
			if c := &p.Clients[i]; !c.Self && !c.Gone && !yield(c) {
				return
			}
		}
	}
}

func holders(s *model.Snapshot) []*model.Client {
	byName := make(map[string]*model.Client, len(s.Clients))
	for i := range s.Clients {
		byName[s.Clients[i].Name()] = &s.Clients[i]
	}
	list := make([]*model.Client, len(s.Subscriptions))
	for i := range list {
		list[i] = byName[s.Subscriptions[i].Client]
	}
	return list
}

// Judge runs every rule. The Result takes the Snapshot's lists over.
func Judge(s *model.Snapshot, site *policy.Policy) *model.Result {
	site.Annotate(s)
	r := &model.Result{Schema: model.Schema, Site: site.Site, Findings: []model.Finding{}}
	common := &shared{holders: holders(s)}
	for _, rule := range all {
		level, set := site.Rules[rule.ID]
		if set && level == model.Off {
			r.Checks = append(r.Checks, model.Check{Rule: rule.ID, Title: rule.Title, CoreOff: rule.Core, Status: model.NotChecked, Reason: "The policy turns it off."})
			continue
		}
		p := &Pass{Snapshot: s, Policy: site, shared: common}
		if rule.Check(p); p.readTopics && p.lacksTopics() {
			p.Unseen("The saved result does not list every topic: audit with --top 0.")
		}
		for _, f := range p.findings {
			if f.Rule = rule.ID; set {
				f.Severity = level
			}
			f.Fix = cmp.Or(f.Fix, rule.Fix)
			f.Evidence = append([]string{}, f.Evidence...)
			r.Findings = append(r.Findings, f)
		}
		r.Checks = append(r.Checks, p.check(rule))
	}
	groupByClient(r.Findings)
	r.Register = (&Pass{Snapshot: s, Policy: site, shared: common}).register()
	r.Snapshot = *s
	r.AllTopics = nil
	return r.FailingOn(model.Warning)
}

func (p *Pass) check(rule *Rule) model.Check {
	c := model.Check{Rule: rule.ID, Title: rule.Title, Status: model.Pass, Reason: strings.Join(p.unseen, " "), Complete: len(p.unseen) == 0, Core: rule.Core}
	switch {
	case len(p.findings) > 0:
		c.Status = model.Fail
	case p.blind:
		c.Status = model.NotChecked
	case !c.Complete:
		c.Status = model.Partial
	}
	return c
}

// groupByClient puts each client's findings together, so that one fault reads
// as one problem. Clients go by their worst finding; ties keep the rules' order.
func groupByClient(findings []model.Finding) {
	slices.SortStableFunc(findings, func(a, b model.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	type placed struct{ group, at int }
	order, first := make([]placed, len(findings)), map[string]int{}
	for i, f := range findings {
		if _, ok := first[f.Client]; !ok || f.Client == "" {
			first[f.Client] = i
		}
		order[i] = placed{first[f.Client], i}
	}
	slices.SortFunc(order, func(a, b placed) int { return cmp.Or(a.group-b.group, a.at-b.at) })
	bySeverity := slices.Clone(findings)
	for i, o := range order {
		findings[i] = bySeverity[o.at]
	}
}

// heldFor words a subscription's age.
func (p *Pass) heldFor(sub *model.Subscription) string {
	if sub.SinceExact {
		return show.Duration(p.age(sub))
	}
	return "at least " + show.Duration(p.age(sub))
}

func (p *Pass) age(sub *model.Subscription) time.Duration { return p.End.Sub(sub.Since) }

// evidence is what is known of a subscription, a line for each fact.
func (p *Pass) evidence(sub *model.Subscription) []string {
	when := "first seen at"
	if sub.SinceExact {
		when = "subscribed at"
	}
	lines := []string{fmt.Sprintf("%s %s, QoS %s (%s)", when, show.Time(sub.Since), sub.QoSLabel(), strings.Join(sub.Sources, ", "))}
	if sub.Load != nil && sub.Share != nil {
		lines = append(lines, fmt.Sprintf("matches %s: %s, peak %s, %s of the measured messages",
			show.Plural(sub.Load.Topics, "topic"), sub.Words(), show.Rate(sub.Load.PeakRate), show.Percent(*sub.Share)))
	}
	if sub.Presumed {
		lines = append(lines, "it may have ended since without a trace in the evidence")
	}
	if sub.Note != "" {
		lines = append(lines, sub.Note)
	}
	return append(lines, describe(p.Client(sub.Client))...)
}

// describe is what is known of a client's connection.
func describe(c *model.Client) []string {
	var facts []string
	if c.Connected != nil {
		state := c.State()
		if !c.Since.IsZero() {
			state += " since " + show.Time(c.Since)
		}
		facts = append(facts, state)
	}
	if c.Address != "" {
		facts = append(facts, "from "+c.Address)
	}
	if c.User != "" {
		facts = append(facts, "user "+c.User)
	}
	if c.Received != nil {
		facts = append(facts, show.Plural(*c.Received, "message")+" delivered")
	}
	if strings.HasPrefix(c.ID, model.IDPrefix) { // anyone can take such an ID, and a watch can be forgotten too
		facts = append(facts, "by its ID another mqttaudit")
	}
	if facts == nil {
		return nil
	}
	return []string{strings.Join(facts, ", ")}
}
