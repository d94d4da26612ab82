// Package explain turns what the evidence lacks into one sentence and one next step.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/coverage"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

type explainer struct {
	*model.Snapshot
	facts *coverage.Evidence
}

// Coverage words the rule's verdicts for a Snapshot that is being built.
func Coverage(s *model.Snapshot, facts *coverage.Evidence) {
	e, c := explainer{s, facts}, &s.Coverage
	e.fitAdvice()
	c.Clients = e.visibility(model.Clients)
	c.Subscriptions = e.visibility(model.PlainSubscriptions)
	if c.Subscriptions.Complete {
		c.Subscriptions = e.visibility(model.SharedSubscriptions)
	}
	c.Refusals = e.visibility(model.Refusals)
	c.Connects = e.visibility(model.Connects)
	c.Drops = e.visibility(model.Drops)
	c.Deliveries = e.visibility(model.Deliveries)
	c.Traffic = e.visibility(model.Traffic)
	c.Access = e.access()
	c.Summary = summary(c)
}

var nouns = map[model.Facts]string{
	model.Clients: "client", model.PlainSubscriptions: "subscription", model.SharedSubscriptions: "shared subscription",
	model.Refusals: "refusal", model.Connects: "connect", model.Drops: "drop", model.Deliveries: "delivery", model.Traffic: "message",
}

func (e explainer) visibility(fact model.Facts) model.Visibility {
	v := e.facts.Of(fact)
	if v.Complete() {
		return model.Visibility{Complete: true}
	}
	return model.Visibility{
		Unobserved: !v.Observed && !fact.Has(model.StateFacts),
		Missing:    e.missing(fact, v),
		Remedy:     e.remedy(fact, v),
	}
}

func (e explainer) connected() bool { return e.Broker.Protocol != "" }

func (e explainer) missing(fact model.Facts, v coverage.Verdict) string {
	noun, cause := nouns[fact], ""
	if v.Gap != nil {
		cause = fmt.Sprintf(" (%s)", Gap(*v.Gap))
	}
	switch v.Lack {
	case coverage.HasGap:
		return fmt.Sprintf("Not every %s is in sight%s.", noun, cause)
	case coverage.HasUnseen:
		return outOfSight([]string{show.Plural(v.Count, noun)}, v.Count) + cause + "."
	case coverage.NoCount:
		return fmt.Sprintf("The broker gave no count of %ss, so some may be out of sight%s.", noun, cause)
	case coverage.OldCount:
		return fmt.Sprintf("The broker's %s count is from before the audit.", noun)
	case coverage.HasPresumed:
		return fmt.Sprintf("%s in the evidence may have ended or changed without a trace%s.", show.Plural(v.Count, noun), cause)
	case coverage.KeptChanging:
		return fmt.Sprintf("Each time that the broker counted, a %s had just begun or ended.", noun)
	case coverage.BeganEarlier:
		return "Not every client's connection was in sight from its start, so some refusals may not be" + cause + "."
	case coverage.NoClients:
		return "No client but the auditor is in sight."
	}
	return e.notObserved(fact)
}

func (e explainer) notObserved(fact model.Facts) string {
	switch {
	case fact == model.Traffic:
		return "No traffic was measured."
	case fact == model.Connects:
		return "No source shows clients as they connect."
	case fact == model.Drops:
		return "No source counts the messages that the broker drops."
	case fact == model.Deliveries:
		return "No source shows what the broker delivers."
	case fact == model.Refusals && e.othersRefusals() > 0:
		return fmt.Sprintf("The broker has refused %s since it started, besides this audit's. Its count does not say whose, and takes in earlier audits'.",
			show.Plural(e.othersRefusals(), "subscribe"))
	case !e.connected():
		return fmt.Sprintf("Nothing shows that the evidence has every %s, or that it still holds.", nouns[fact])
	case fact == model.Refusals:
		return "Other clients' refusals are not in sight."
	}
	return fmt.Sprintf("No live source shows %ss as they begin and end.", nouns[fact])
}

// othersRefusals is the broker's count of refused subscribes, less the auditor's.
func (e explainer) othersRefusals() int64 {
	n := e.Broker.Counters[model.StatRefusals]
	for _, r := range e.Refusals {
		if r.Self {
			n -= int64(r.Count)
		}
	}
	return n
}

func (e explainer) remedy(fact model.Facts, v coverage.Verdict) string {
	if v.Gap != nil && e.mend(v.Gap) != "" {
		return e.mend(v.Gap)
	}
	if g := e.gapInReach(fact, v); g != nil {
		return e.mend(g)
	}
	switch {
	case v.Lack == coverage.NoClients:
		return "Check that this is the site's broker, and audit while its clients are connected."
	case v.Lack == coverage.OldCount, e.endedBeforeCount(fact, v):
		return "Listen for longer than its $SYS interval (in an audit, --for 15s)."
	case v.Lack == coverage.KeptChanging:
		return "Listen for longer (in an audit, with --for)."
	case v.Lack == coverage.NoCount && len(e.Broker.Counters) == 0:
		return e.offer("Let the auditor's login read $SYS/#. " + orPassAPI)
	case v.Observed && fact.Has(model.StateFacts) && !e.omitted(v):
		return e.newBaseline(fact, v)
	case !e.connected() && fact == model.Refusals:
		return strings.TrimSpace(e.connect() + ". " + strings.TrimPrefix(e.Broker.Advice.Refusals, noOtherSource))
	case !e.connected() && !e.omitted(v) && fact.Has(model.StateFacts|model.Drops|model.Traffic):
		return e.connect() + ", and run this where its evidence is live."
	}
	return e.sourceOf(fact)
}

// shortAudit is the length below which an audit may fall between two of a broker's counts.
const shortAudit = 15 * time.Second

// endedBeforeCount is for an audit that had only the retained count. That may take in clients
// that have left, such as the last audit's, and Mosquitto lets it expire while it does not change.
func (e explainer) endedBeforeCount(fact model.Facts, v coverage.Verdict) bool {
	if !v.Observed || !e.connected() || e.facts.Counts[fact].Current {
		return false
	}
	expired := v.Lack == coverage.NoCount && fact != model.SharedSubscriptions && len(e.Broker.Counters) > 0 && e.facts.Until.Sub(e.facts.Since) < shortAudit
	return expired || v.Lack == coverage.HasUnseen
}

// gapInReach finds a gap that affects no fact by itself, but keeps out a source that would give this one.
func (e explainer) gapInReach(fact model.Facts, v coverage.Verdict) *model.Gap {
	for i, g := range e.facts.Gaps {
		hidesFiles := g.Code == model.NeedsRoot && g.Affects != model.Access && fact.Has(model.StateFacts|model.Connects) && !v.Observed
		hidesPlugins := fact == model.Refusals && g.Affects != model.Access && (g.Code == model.ConfigUnread || g.Code == model.NotReloaded)
		if hidesFiles || hidesPlugins {
			return &e.facts.Gaps[i]
		}
	}
	return nil
}

// omitted reports whether a source in use leaves the fact out by its nature.
func (explainer) omitted(v coverage.Verdict) bool {
	return v.Gap != nil && (v.Gap.Code == model.SourceOmits || v.Gap.Code == model.Encrypted)
}

func (e explainer) sourceOf(fact model.Facts) string {
	advice := e.Broker.Advice
	switch fact {
	case model.Clients:
		return advice.Clients
	case model.Connects:
		return cmp.Or(advice.Connects, advice.Clients)
	case model.Refusals:
		return advice.Refusals
	case model.Drops:
		return e.offer("Let the auditor's login read $SYS/#, and listen for longer than its interval. " + orPassAPI)
	case model.Deliveries:
		return e.offer("Pass a capture with --sniff IFACE or --pcap FILE.")
	case model.Traffic:
		return "Audit the running broker, with a -t that its login may read."
	}
	return advice.Subscriptions
}

// newBaseline says how to account for what is older than a live source's observation.
func (e explainer) newBaseline(fact model.Facts, v coverage.Verdict) string {
	if fact == model.Clients || fact == model.Refusals || !e.facts.Accounted(model.Clients) {
		return e.earlierClients(v)
	}
	if doubted := e.holdersOfPresumed(); v.Lack == coverage.HasPresumed && doubted != nil {
		if !slices.ContainsFunc(doubted, func(id string) bool { return !strings.HasPrefix(id, model.IDPrefix) }) {
			return "They are those of another mqttaudit, which may just have ended. Audit again."
		}
		// A reconnect alone will not do: the client may resume its session again.
		return fmt.Sprintf("Make %s subscribe again. A client that only resumes its session needs one clean start, "+
			"which discards its queued messages.", show.List(doubted, 5))
	}
	var names []string
	for _, c := range e.Clients {
		if !c.Self && !c.Gone && !c.AllSubscriptionsSeen {
			names = append(names, c.Name())
		}
	}
	if names == nil {
		return "They come into sight when their clients next connect."
	}
	if fact == model.SharedSubscriptions && v.Lack == coverage.NoCount {
		return fmt.Sprintf("The sessions of %s began before the evidence; each is known to hold none after its next clean start.", show.List(names, 5))
	}
	return strings.TrimSpace(fmt.Sprintf("Not every subscribe of %s is in the evidence; a filter comes into sight when it is next subscribed to. %s",
		show.List(names, 5), e.Broker.Advice.Earlier))
}

// holdersOfPresumed names the clients that have a presumed subscription.
func (e explainer) holdersOfPresumed() []string {
	var names []string
	for _, sub := range e.Subscriptions {
		if sub.Presumed && !sub.Self {
			names = append(names, sub.Client)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e explainer) earlierClients(v coverage.Verdict) string {
	var away []string
	for _, c := range e.Clients {
		if c.Offline() && !c.Gone && c.Persistent == nil {
			away = append(away, c.Name())
		}
	}
	switch {
	case v.Gap != nil && v.Gap.Code != model.FileSkipped:
		return "The clients come into sight again when they next connect."
	case v.Gap == nil && away != nil && e.facts.Counts[model.Clients].Unseen == 0:
		return fmt.Sprintf("The evidence does not say whether the broker kept the session of %s. Audit again after the next connect.", show.List(away, 5))
	}
	return strings.TrimSpace(e.olderLogs() + " The other clients come into sight when they next connect.")
}

func outOfSight(things []string, n int) string {
	if n == 1 {
		return things[0] + " is out of sight"
	}
	return strings.Join(things, " and ") + " are out of sight"
}

func summary(c *model.Coverage) string {
	var things []string
	total := 0
	add := func(n *int, noun string) {
		if n != nil && *n > 0 {
			things = append(things, show.Plural(*n, noun))
			total += *n
		}
	}
	add(c.UnseenSubscriptions, "subscription")
	add(c.UnseenClients, "client")

	text := "An unknown number of clients or subscriptions may be out of sight"
	switch {
	case total > 0:
		text = outOfSight(things, total)
	case c.Subscriptions.Complete && c.Clients.Complete:
		text = "Every client and subscription is in sight"
	}
	if c.FanOut != nil {
		text += fmt.Sprintf("; the broker sends %.1f copies of each message", *c.FanOut)
	}
	return text + "."
}
