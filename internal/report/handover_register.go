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
		return r.Reach(r.Measured(), sub.Path())
	}
	return sub.Basis
}

func basisWord(b model.Basis) string { return strings.ReplaceAll(string(b), "-", " ") }

func rateCell(d model.DeliveryRate) Cell {
	if d.Rate == nil {
		return unknown
	}
	return Words(show.Number(*d.Rate)).With(basisWord(d.Basis))
}

func sentCell(sub *model.Subscription) Cell {
	if matched := sub.MatchedWords(); matched != "" {
		return Words(show.Number(sub.Value())).With(joined("; ", basisWord(sub.Sent().Basis), matched))
	}
	return rateCell(sub.Sent())
}

func qosCell(qos *int) Cell {
	if qos == nil {
		return unknown
	}
	return Words(strconv.Itoa(*qos))
}

// caveats is what makes a subscription less than certain.
func caveats(sub *model.Subscription) string {
	return joined("; ", sub.InferredWords(), when(sub.Presumed, "may have ended"))
}

func (h *handover) wildcardTally() string {
	held, approved, stock := 0, 0, 0
	for sub := range heldWildcards(h.Result) {
		held++
		if sub.Approved() {
			approved++
		} else if stockOwner(h.Result, sub) != "" {
			stock++
		}
	}
	complete := h.Coverage.Subscriptions.Complete
	switch {
	case held == 0 && complete:
		return "No client holds a wildcard subscription."
	case held == 0:
		return "No wildcard subscription is in sight, but some may be held unseen."
	}
	return fmt.Sprintf("%s in sight: %s with a valid approval, %s%s without.%s", show.Plural(held, "wildcard subscription"),
		show.Count(approved), when(stock > 0, show.Count(stock)+" in a stock product's own branch, "), show.Count(held-approved-stock),
		when(!complete, " There may be more."))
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
		} else if name := stockOwner(h.Result, sub); name != "" {
			owner = Words("needs none").With("own branch of " + name)
		}
		date, clock, _ := strings.Cut(h.moment(sub.Since), " ")
		since := Words(date).With(clock[:len("15:04")] + when(!sub.SinceExact, " or earlier"))
		peak := unknown
		share := unknown
		basis := basisWord(loadBasis(h.Result, sub))
		if sub.Load != nil {
			peak = Words(show.Number(sub.Load.PeakRate)).With(basis)
		}
		if sub.Share != nil {
			share = Words(show.Percent(*sub.Share))
		}
		t.Add(client, Name(sub.Filter).With(caveats(sub)), qosCell(sub.QoS), owner, since, sentCell(sub), peak, share)
	}
	legend := "Measured: the deliveries were counted. Estimated: the measured traffic that the filter matches. " +
		"At least: the filter reaches beyond what was measured. " +
		"Peak is the busiest second, and Share the filter's part of the measured messages; " +
		"for a shared subscription, both are the whole group's. Times are " + h.zone.String() + "."
	h.doc.Add("Wildcard register", Paragraph{Text: h.wildcardTally()}, t, Paragraph{Tone: Faint, Text: when(t.Len() > 0, legend)})
}

func (h *handover) approvals() {
	t := &Table{
		Columns: []string{"=Status", "Client and filter", "Owner and purpose", ">Limit msg/s", "=Expires", ">Covers"},
		Empty:   "No approvals are on record.", Rest: inJSON,
	}
	// Those that need attention come first, so that the row limit spares them.
	var needAttention, inOrder []model.ApprovalUse
	for _, a := range h.Register.Approvals {
		if a.Fault == "" && a.Subscriptions > 0 {
			inOrder = append(inOrder, a)
		} else {
			needAttention = append(needAttention, a)
		}
	}
	unused := 0
	complete := h.Coverage.Subscriptions.Complete
	for _, a := range slices.Concat(needAttention, inOrder) {
		status := Status(Good, "valid")
		limit := "none"
		expires := "never"
		switch {
		case a.Needed:
			status = Status(Note, "client missing")
		case a.Subscriptions == 0 && complete:
			unused++
			status = Status(Warn, "remove")
		case a.Subscriptions == 0:
			unused++
			status = Status(Note, "not seen")
		case a.Fault != "":
			status = Status(Warn, "not valid")
		}
		if a.MaxRate > 0 {
			limit = show.Number(a.MaxRate)
		}
		if !a.Expires.IsZero() {
			expires = a.Expires.Format(time.DateOnly)
		}
		owner := Words(cmp.Or(a.Owner, "no owner")).With(joined("; ", a.Purpose, when(a.Fault != "", "approval "+a.Fault)))
		t.Add(status, Name(a.Filter).With("for "+a.Client), owner, Words(limit), Words(expires), Words(show.Count(a.Subscriptions)))
	}
	note := "Marked remove: " + show.Plural(unused, "approval") + " covering no subscription, with every subscription in sight. " +
		"Keep one whose client is only away for now."
	if !complete {
		note = "Marked not seen: " + show.Plural(unused, "approval") + " covering no subscription in sight. " +
			"Some subscriptions may be unseen, so this is no reason to drop an approval."
	}
	h.doc.Add("Approvals", Paragraph{Text: when(unused > 0, note)}, t)
}
