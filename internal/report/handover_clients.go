package report

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func role(c *model.Client) string { return c.Role + when(c.RoleGuessed, " (guessed)") }

func isHistorian(c *model.Client) bool { return policy.Role(c.Role) == policy.Historian }

// others is every client but the auditor, those that draw most first.
func (h *handover) others() (list []*model.Client) {
	for i := range h.Clients {
		if !h.Clients[i].Self {
			list = append(list, &h.Clients[i])
		}
	}
	slices.SortStableFunc(list, func(a, b *model.Client) int { return b.CompareLoad(a) })
	return list
}

func (h *handover) clients() {
	held := filterCounts(h.Result)
	t := &Table{
		Columns: []string{"Client", "=State", "Role and owner", "Address and login", ">Filters seen", ">Draws msg/s"},
		Empty:   "No other client is in sight.", Rest: inJSON,
	}
	for _, c := range h.others() {
		if t.Full() {
			t.Add()
			continue
		}
		t.Add(Name(c.Name()), Words(c.State()).With(when(c.Presumed, "presumed")), Words(cmp.Or(role(c), "no role")).With(c.Owner),
			Words(cmp.Or(c.Address, "unknown")).With(c.User), Words(show.Count(held[c.Name()])), rateCell(c.DeliveryRate))
	}
	lead := joined(" ", show.Plural(t.Len(), "client")+" in sight, besides the auditor.", h.Coverage.Clients.Missing)
	blocks := []Block{Paragraph{Text: when(t.Len() > 0, lead)}, t}
	blocks = append(blocks, h.connections()...)
	blocks = append(blocks, h.publishers()...)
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

func (h *handover) connections() []Block {
	t := &Table{Columns: []string{"Client", ">Sent now", ">Sent in all", "Remarks"}, Rest: inJSON}
	for _, c := range notableConnections(h.Result) {
		t.Add(Name(c.Name()), Words(c.Socket.RateWords()), Words(show.Bytes(float64(c.Socket.SentBytes))), Words(c.remarks))
	}
	if t.Len() == 0 {
		return nil
	}
	const lead = "The kernel counted these bytes. Listed are the connections that are behind, or are sent what no known filter explains."
	return []Block{Subheading("Connections to look into"), Paragraph{Text: lead}, t}
}

func (h *handover) publishers() []Block {
	t := &Table{Columns: []string{"Client", "Branch", ">QoS", ">Messages"}, Rest: inJSON}
	for i := range h.Clients {
		c := &h.Clients[i]
		for _, p := range c.Publishes {
			t.Add(Name(c.Name()).With(when(c.Bridge, "bridge")), Name(p.Branch).With(when(p.Inferred, "inferred from byte counts")),
				qosCell(&p.QoS), Words(show.Count(p.Messages)))
		}
	}
	if t.Len() == 0 {
		return nil
	}
	return []Block{Subheading("Known publishers"), t}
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
		published := Words(cmp.Or(topics, "none seen")).With(when(!p.Measured, "not measured in full"))
		paths.Add(pathStatus(p), historian, Name(p.Filter), published, qosCell(p.GrantedQoS))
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
	} else if h.Coverage.HasGap(model.TopicsNotSaved) {
		uncovered.Empty = "None among the topics that were saved, which are not all."
	}
	const lead = "A message travels at the lower of its publisher's QoS and the QoS granted to the historian. " +
		"At QoS 0 it can be lost without a trace."
	h.doc.Add("Historian paths", Paragraph{Text: when(paths.Len() > 0, lead)}, paths,
		Subheading("Telemetry that no known historian covers"), Paragraph{Text: when(uncovered.Len() > 0, note)}, uncovered)
}
