package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

var unknown = Cell{Text: "unknown", Tone: Faint}

// heldWildcards yields the register: everyone's wildcards but the auditor's, heaviest first.
func heldWildcards(r *model.Result) iter.Seq[*model.Subscription] {
	return func(yield func(*model.Subscription) bool) {
		for i := range r.Subscriptions {
			if sub := &r.Subscriptions[i]; !sub.Self && topic.HasWildcard(sub.Filter) && !yield(sub) {
				return
			}
		}
	}
}

// loadBasis is the kind of figure that a subscription's peak and share are.
// They come from the traffic that it matches, even where its deliveries were counted.
func loadBasis(r *model.Result, sub *model.Subscription) model.Basis {
	switch {
	case sub.Load == nil:
		return model.Unknown
	case sub.Basis == model.Measured:
		return r.Reach(r.Measured(), topic.Path(sub.Filter))
	}
	return sub.Basis
}

func basisWord(b model.Basis) string { return strings.ReplaceAll(string(b), "-", " ") }

func drawCell(d model.DeliveryRate) Cell {
	if d.Rate == nil {
		return unknown
	}
	return Words(show.Number(*d.Rate)).With(basisWord(d.Basis))
}

func qosCell(qos *int) Cell {
	if qos == nil {
		return unknown
	}
	return Words(strconv.Itoa(*qos))
}

// caveats is what makes a subscription less than certain.
func caveats(sub *model.Subscription) string {
	return joined("; ", when(sub.Inferred, joined(", ", "inferred from deliveries", when(sub.Confidence != "", sub.Confidence+" confidence"))), when(sub.Presumed, "may have ended"))
}

func (h *handover) wildcardTally() string {
	held, approved := 0, 0
	for sub := range heldWildcards(h.Result) {
		if held++; sub.Approved() {
			approved++
		}
	}
	complete := h.Coverage.Subscriptions.Complete
	switch {
	case held == 0 && complete:
		return "No client holds a wildcard subscription."
	case held == 0:
		return "No wildcard subscription is in sight, but some may be held unseen."
	}
	return fmt.Sprintf("%s in sight: %s with a valid approval, %s without.%s", show.Plural(held, "wildcard subscription"),
		show.Count(approved), show.Count(held-approved), when(!complete, " There may be more."))
}

func (h *handover) wildcards() {
	t := &Table{
		Columns: []string{"Client", "Filter", ">QoS", "Owner and purpose", "=Held since", ">Mean msg/s", ">Peak msg/s", ">Share"},
		Rest:    "The heaviest are listed; the CSV has them all.",
	}
	for sub := range heldWildcards(h.Result) {
		if t.Full() {
			t.Add()
			continue
		}
		client := Name(sub.Client)
		if c := h.Client(sub.Client); c != nil {
			client.Detail = joined(", ", role(c), when(c.Offline(), c.State()))
		}
		owner := Status(Warn, "no approval")
		if a := sub.Approval; sub.Approved() {
			owner = Words(a.Owner).With(a.Purpose)
		} else if a != nil {
			owner = Status(Warn, "not valid").With(joined("; ", "approval "+a.Fault, a.Owner, a.Purpose))
		}
		date, clock, _ := strings.Cut(h.moment(sub.Since), " ")
		since := Words(date).With(clock[:len("15:04")] + when(!sub.SinceExact, " or earlier"))
		peak, share, basis := unknown, unknown, basisWord(loadBasis(h.Result, sub))
		if sub.Load != nil {
			peak = Words(show.Number(sub.Load.PeakRate)).With(basis)
		}
		if sub.Share != nil {
			share = Words(show.Percent(*sub.Share))
		}
		t.Add(client, Name(sub.Filter).With(caveats(sub)), qosCell(sub.QoS), owner, since, drawCell(sub.DeliveryRate), peak, share)
	}
	h.doc.Add("Wildcard register", Paragraph{Text: h.wildcardTally()}, t, Paragraph{Tone: Faint, Text: when(t.Len() > 0,
		"Measured: the deliveries were counted. Estimated: the measured traffic that the filter matches. At least: the filter reaches beyond what was measured. "+
			"Peak is the busiest second, and Share the filter's part of the measured messages; for a shared subscription, both are the whole group's. Times are "+h.zone.String()+".")})
}

func (h *handover) approvals() {
	t := &Table{Columns: []string{"=Status", "Client and filter", "Owner and purpose", ">Limit msg/s", "=Expires", ">Covers"}, Empty: "No approvals are on record.", Rest: inJSON}
	// Those that need attention come first, so that the row limit spares them.
	list := slices.Clone(h.Register.Approvals)
	inOrder := func(a model.ApprovalUse) string { return when(a.Fault == "" && a.Subscriptions > 0, "last") }
	slices.SortStableFunc(list, func(a, b model.ApprovalUse) int { return strings.Compare(inOrder(a), inOrder(b)) })
	unused, complete := 0, h.Coverage.Subscriptions.Complete
	for _, a := range list {
		status, limit, expires := Status(Good, "valid"), "none", "never"
		switch {
		case a.Subscriptions == 0 && complete:
			unused, status = unused+1, Status(Warn, "remove")
		case a.Subscriptions == 0:
			unused, status = unused+1, Status(Note, "not seen")
		case a.Fault != "":
			status = Status(Warn, "not valid")
		}
		if a.MaxRate > 0 {
			limit = show.Number(a.MaxRate)
		}
		if !a.Expires.IsZero() {
			expires = a.Expires.Format(time.DateOnly)
		}
		t.Add(status, Name(a.Filter).With("for "+a.Client), Words(cmp.Or(a.Owner, "no owner")).With(joined("; ", a.Purpose, when(a.Fault != "", "approval "+a.Fault))),
			Words(limit), Words(expires), Words(show.Count(a.Subscriptions)))
	}
	note := "Marked remove: " + show.Plural(unused, "approval") + " covering no subscription, with every subscription in sight. Keep one whose client is only away for now."
	if !complete {
		note = "Marked not seen: " + show.Plural(unused, "approval") + " covering no subscription in sight. Some subscriptions may be unseen, so this is no reason to drop an approval."
	}
	h.doc.Add("Approvals", Paragraph{Text: when(unused > 0, note)}, t)
}

func role(c *model.Client) string { return c.Role + when(c.RoleGuessed, " (guessed)") }

func isHistorian(c *model.Client) bool { return policy.Role(c.Role) == policy.Historian }

// others is every client but the auditor, those that draw most first.
func (h *handover) others() (list []*model.Client) {
	for i := range h.Clients {
		if !h.Clients[i].Self {
			list = append(list, &h.Clients[i])
		}
	}
	slices.SortStableFunc(list, func(a, b *model.Client) int { return cmp.Compare(b.Value(), a.Value()) })
	return list
}

func (h *handover) clients() {
	held := map[string]int{}
	for i := range h.Subscriptions {
		held[h.Subscriptions[i].Client]++
	}
	t := &Table{Columns: []string{"Client", "=State", "Role and owner", "Address and login", ">Filters seen", ">Draws msg/s"}, Empty: "No other client is in sight.", Rest: inJSON}
	for _, c := range h.others() {
		t.Add(Name(c.Name()), Words(c.State()).With(when(c.Presumed, "presumed")), Words(cmp.Or(role(c), "no role")).With(c.Owner),
			Words(cmp.Or(c.Address, "unknown")).With(c.User), Words(show.Count(held[c.Name()])), drawCell(c.DeliveryRate))
	}
	blocks := []Block{Paragraph{Text: when(t.Len() > 0, joined(" ", show.Plural(t.Len(), "client")+" in sight, besides the auditor.", h.Coverage.Clients.Missing))}, t}
	if len(h.Register.Absent) > 0 {
		absent := &Table{Columns: []string{"Listed ID or pattern", "Role", "Owner"}, Rest: inJSON}
		for _, c := range h.Register.Absent {
			absent.Add(Name(c.ID), Words(c.Role), Words(c.Owner))
		}
		blocks = append(blocks, Subheading("Listed clients that never appeared"),
			Paragraph{Text: when(!h.Coverage.Clients.Complete, "Not every client was in sight, so these may be connected all the same.")}, absent)
	}
	h.doc.Add("Clients", blocks...)
}

// pathStatus is the lowest QoS along a path, as far as it is known.
func pathStatus(p model.HistorianPath) Cell {
	plain := p.QoS0 + p.QoS1 + p.Unsampled
	switch {
	case plain == 0 && (p.Sparkplug > 0 || strings.HasPrefix(topic.Path(p.Filter), "spBv1.0/")):
		return Status(Note, "Sparkplug")
	case p.QoS0 > 0 || p.GrantedQoS != nil && *p.GrantedQoS == 0:
		return Status(Bad, "lossy")
	case p.GrantedQoS == nil || !p.Measured || p.Unsampled > 0:
		return Status(Warn, "unknown")
	case plain == 0:
		return Status(Warn, "no traffic")
	}
	return Status(Good, "QoS 1 or 2")
}

func (h *handover) historians() {
	paths := &Table{Columns: []string{"=Path", "Historian", "Filter", "Topics by publisher's QoS", ">Granted QoS"}, Rest: inJSON,
		Empty: "No historian's subscription is in sight. Give the historian `role: historian` in the policy."}
	for _, p := range h.Register.Paths {
		at := func(n int, what string) string { return when(n > 0, show.Count(n)+" "+what) }
		topics := joined(", ", at(p.QoS0, "at QoS 0"), at(p.QoS1, "at QoS 1 or 2"), at(p.Unsampled, "not sampled"), at(p.Sparkplug, "Sparkplug, exempt"))
		historian := Name(p.Client)
		if c := h.Client(p.Client); c != nil {
			historian.Detail = when(c.RoleGuessed, "role guessed")
		}
		paths.Add(pathStatus(p), historian, Name(p.Filter), Words(cmp.Or(topics, "none seen")).With(when(!p.Measured, "not measured in full")), qosCell(p.GrantedQoS))
	}
	uncovered := &Table{Columns: []string{"Branch", ">Topics", ">Messages"}, Empty: "None among the measured topics whose names mark them as telemetry."}
	for _, b := range h.Register.Uncovered {
		uncovered.Add(Name(b.Filter), Words(show.Count(b.Topics)), Words(show.Count(b.Messages)))
	}
	note := "Measured telemetry that matches no historian's filter, the busiest branches first."
	if !h.Coverage.Subscriptions.Complete {
		note += " Some subscriptions were out of sight, and one of those may cover it."
	}
	if !h.hasTraffic() {
		uncovered.Empty = "Unknown: no traffic was measured."
	} else if slices.ContainsFunc(h.Coverage.Gaps, func(g model.Gap) bool { return g.Source == model.SavedResult }) {
		uncovered.Empty = "None among the topics that were saved, which are not all."
	}
	h.doc.Add("Historian paths", Paragraph{Text: when(paths.Len() > 0, "A message travels at the lower of its publisher's QoS and the QoS granted to the historian. At QoS 0 it can be lost without a trace.")}, paths,
		Subheading("Telemetry that no known historian covers"), Paragraph{Text: when(uncovered.Len() > 0, note)}, uncovered)
}
