package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// maxGrants is how many of a client's filters one fix has the lines for.
const maxGrants = 5

func (p *Pass) lackFinding(l *lack) model.Finding {
	sub, c := l.subs[0], l.client
	short := sub.Lacks()
	f := p.findingOn(sub, l.severity)
	var filters examples
	amount := "none of"
	for _, sub := range l.subs {
		filters.add(sub.Filter)
		if !sub.Lacks().Whole {
			amount = "only part of"
		}
	}
	if short.Cause.IsStall() && amount == "none of" {
		amount = "no more of"
	}
	f.Message = fmt.Sprintf("%s is sent %s %s: %s", c.Name(), amount, filters, short.Words())
	if mustGetAll(c) && c.RoleGuessed && l.severity > model.Info {
		f.Message += guessedRole
	}
	f.Evidence = append(p.lackEvidence(sub, c), f.Evidence...)
	f.Fix = p.lackFix(l)
	return f
}

func (p *Pass) lackEvidence(sub *model.Subscription, c *model.Client) (lines []string) {
	short := sub.Lacks()
	switch {
	case short.Line == "":
	case sub.Rights != nil && sub.Rights.Denied:
		lines = append(lines, "denied by "+short.Line)
	case sub.Rights != nil && sub.Rights.Misspelt:
		lines = append(lines, "the rule for it looks misspelt: "+short.Line)
	default:
		lines = append(lines, "no rule grants it all; see "+short.Line)
	}
	switch {
	case short.Missed > 0 && short.Topic != "":
		lines = append(lines, fmt.Sprintf("missed at least %s, as on %s", show.Plural(short.Missed, "message"), short.Topic))
	case short.Missed > 0:
		lines = append(lines, "missed at least "+show.Plural(short.Missed, "message"))
	case short.Topic != "":
		lines = append(lines, "misses "+short.Topic)
	}
	if p.StillDropping(c) {
		lines = append(lines, "the broker is dropping messages for it")
	}
	if c.Queued != nil {
		lines = append(lines, queueWords(c))
	}
	return lines
}

func (p *Pass) lackFix(l *lack) string {
	sub := l.subs[0]
	switch sub.Lacks().Cause {
	case model.Withheld:
		return p.grantFix(l)
	case model.Unacknowledged:
		return "Find out why the client has stopped acknowledging: as a rule its message handler is blocked, or its link is dead. " +
			"Before you restart it, see that its session is persistent, or its queued messages are lost."
	case model.NotReading:
		return "Find out why the client has stopped reading: as a rule its process is stopped or blocked, or its link is dead."
	case model.QueueFull:
		return Find("messages-dropped").Fix
	case model.ShareIgnored:
		return fmt.Sprintf("Subscribe to %s in one instance only, or use a broker that has shared subscriptions.", show.Shell(topic.Path(sub.Filter)))
	case model.TooLarge:
		return "Raise the Maximum Packet Size in the client's MQTT settings, or leave it unset."
	}
	switch {
	case p.Coverage.Access.Complete:
		return "The access rules allow it. Look at the client's Maximum Packet Size, and at whether it keeps up."
	case p.Coverage.HasGap(model.NotReloaded) && sub.Rights != nil && sub.Rights.Extent == access.All:
		return "The access rules on disk allow it, but the broker may not have loaded them. " + p.Coverage.Access.Remedy
	case p.Broker.ChecksOnlySubscribe:
		return "Look at the client's Maximum Packet Size, and at whether it acknowledges its messages."
	case sub.Rights == nil && p.Coverage.Access.Unobserved && p.Broker.ACLDialect != "":
		return "Most likely the access rules grant the filter and withhold the messages. Audit again with --acl FILE, which names the line."
	}
	return "Look at what the broker's access rules let " + cmp.Or(l.client.User, "its login") + " read: some grant every filter, and withhold the messages."
}

// grantFix never widens the rights of a filter that should not be held.
func (p *Pass) grantFix(l *lack) string {
	var broad examples
	var wanted []*model.Subscription
	for _, sub := range l.subs {
		if p.Policy.Broad(sub) && !sub.Approved() {
			broad.add(sub.Filter)
		} else {
			wanted = append(wanted, sub)
		}
	}
	var steps []string
	if broad.count > 0 {
		steps = append(steps, fmt.Sprintf("Leave the rules on %s as they are: it is broad, and not approved. Narrow the filter, "+
			"or approve it under `wildcards:` and audit again for the rule to add.", broad))
	}
	if len(wanted) == 0 {
		return steps[0]
	}
	switch rights := cmp.Or(wanted[0].Rights, &model.Rights{}); {
	case rights.Misspelt:
		steps = append(steps, "If the slip is in the filter, correct that, and change no rule.")
	case !mustGetAll(l.client) || rights.Denied:
		steps = append(steps, "If it should not have these messages, narrow its filter, and change no rule.")
	}
	return strings.Join(append(steps, cmp.Or(joinGrants(wanted), "Let its login read the filter, in the broker's access rules.")), " ")
}

// joinGrants gives only the first change unless all merely add lines: after any other, the rest would be out of date.
func joinGrants(subs []*model.Subscription) string {
	first := subs[0].Lacks().Grant
	if first == nil {
		return ""
	}
	all, joined := *first, 1
	all.Lines = slices.Clone(all.Lines)
	for _, sub := range subs[1:min(len(subs), maxGrants)] {
		next := sub.Lacks().Grant
		if next == nil || len(first.Lines) == 0 || len(next.Lines) == 0 || next.File != first.File {
			continue
		}
		all.Lines = append(all.Lines, next.Lines[1:]...) // the first line names the user
		joined++
	}
	if joined < len(subs) {
		return all.String() + " Then audit again for its other filters."
	}
	return all.String()
}
