package rules

import (
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// heldFor words a subscription's age.
func (p *Pass) heldFor(sub *model.Subscription) string {
	if sub.SinceExact {
		return show.Duration(p.age(sub))
	}
	return "at least " + show.Duration(p.age(sub))
}

func (p *Pass) age(sub *model.Subscription) time.Duration { return p.End.Sub(sub.Since) }

// findingOn starts a finding about a subscription.
func (p *Pass) findingOn(sub *model.Subscription, severity model.Severity) model.Finding {
	return model.Finding{Severity: severity, Client: sub.Client, Filter: sub.Filter, Evidence: p.evidence(sub)}
}

// evidence is what is known of a subscription, a line for each fact.
func (p *Pass) evidence(sub *model.Subscription) []string {
	when := "first seen at"
	if sub.SinceExact {
		when = "subscribed at"
	}
	const usualLines = 3
	lines := make([]string, 0, usualLines)
	lines = append(lines, when+" "+show.Time(sub.Since)+", QoS "+sub.QoSLabel()+" ("+strings.Join(sub.Sources, ", ")+")")
	if sub.Load != nil && sub.Share != nil {
		lines = append(lines, "matches "+show.Plural(sub.Load.Topics, "topic")+": "+sub.DeliveryRate.Words()+
			" (peak "+show.Rate(sub.Load.PeakRate)+"), "+show.Percent(*sub.Share)+" of all measured")
	}
	if sub.MatchedWords() != "" {
		lines = append(lines, "delivered: "+sub.Sent().Words())
	}
	lines = append(lines, presumedAmong(sub)...)
	if sub.Note != "" {
		lines = append(lines, sub.Note)
	}
	return append(lines, describe(p.Client(sub.Client))...)
}

// presumedAmong is a line of evidence if a finding rests on subscriptions that are only presumed.
func presumedAmong(subs ...*model.Subscription) []string {
	var presumed examples
	for _, sub := range subs {
		if sub.Presumed {
			presumed.add(sub.Filter + " of " + sub.Client)
		}
	}
	if presumed.count == 0 {
		return nil
	}
	return []string{"only presumed, so it may have ended: " + presumed.String()}
}

// describe is what is known of a client's connection.
func describe(c *model.Client) []string {
	facts := make([]string, 0, 8)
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
	if c.Product != "" {
		facts = append(facts, "looks like "+c.Product)
	}
	if c.Received != nil {
		facts = append(facts, show.Plural(*c.Received, "message")+" delivered")
	}
	if c.Socket.Backlogged() {
		facts = append(facts, show.Bytes(float64(c.Socket.QueuedBytes))+" waiting in its socket")
	}
	if strings.HasPrefix(c.ID, model.IDPrefix) { // anyone can take such an ID, and a watch can be forgotten too
		facts = append(facts, "its ID is that of another mqttaudit")
	}
	if len(facts) == 0 {
		return nil
	}
	return []string{strings.Join(facts, ", ")}
}

func isAre(n int) string {
	if n == 1 {
		return " is"
	}
	return " are"
}

const guessedRole = " (role guessed from its ID)"

// warnUnlessApproved keeps a waived finding visible, as a note.
func warnUnlessApproved(sub *model.Subscription) model.Severity {
	if sub.Approved() {
		return model.Info
	}
	return model.Warning
}
