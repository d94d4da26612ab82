package rules

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func init() {
	register(&Rule{
		ID: "messages-dropped", Rank: 7,
		Needs: model.Drops,
		Title: "The broker drops messages for a client",
		What: "The broker says that it drops for a client, or the client's queue has grown over three polls in a row to 100 or more. " +
			"Drops that have stopped are a note, and so is a socket whose backlog stays high. A client that has stalled is reported by `not-delivered` instead. " +
			"Drops that the broker only counts are reported without a client, unless the auditor may have caused them.",
		Why:      "A full queue loses data whatever the QoS, and the client is never told.",
		Evidence: "The broker's count of dropped messages, on `$SYS` or from its admin API. Its log names the client.",
		Fix: "Make the client faster, narrow its filter or split it with `$share`. " +
			"Raise the queue limit (Mosquitto: `max_queued_messages`) only to ride out bursts.",
		Settings: "`limits.queued` (100 messages).",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    messagesDropped,
	})
}

const relieveQueue = "Make the client faster, or narrow its filter. A longer queue on the broker helps only with bursts."

func messagesDropped(p *Pass) {
	stalled := p.stalledClients()
	named := len(stalled) > 0
	for c := range p.Others() {
		f := model.Finding{Severity: model.Warning, Client: c.Name(), Fix: relieveQueue}
		queued := orZero(c.Queued)
		dropped := orZero(c.Dropped)
		switch {
		case stalled[c]:
			continue
		case p.StillDropping(c) && !p.longAgo(c.DroppingSince) || dropped > 0 && queued > 0:
			f.Message = "the broker is dropping messages for " + c.Name()
			named = true
		case dropped > 0 || c.Dropping:
			f.Severity = model.Info
			f.Message = "the broker has dropped messages for " + c.Name() + ", but is not known to do so now"
		case c.QueueRises >= 2 && queued >= int64(p.Policy.Limits.Queued) && !c.Offline():
			f.Message = "the queue of " + c.Name() + " keeps growing"
		case c.Socket.Backlogged():
			f.Severity = model.Info
			f.Message = c.Name() + " is not keeping up, so the broker may have to drop messages for it"
		default:
			continue
		}
		f.Evidence = describe(c)
		if c.Queued != nil {
			f.Message += " (" + queueWords(c) + ")"
		}
		p.Report(f)
	}

	switch counted := p.Coverage.Dropped; {
	case orZero(counted) == 0 || named:
	case p.MayHaveLost(p.Coverage.Gaps):
		p.Unseen("The broker dropped %s, perhaps for the auditor.", show.Plural(*counted, "message")).Then(p.dropsStep())
	default:
		p.Report(model.Finding{
			Severity: model.Warning, Evidence: []string{"its count of dropped messages does not say for whom"}, Fix: p.dropsStep(),
			Message: fmt.Sprintf("the broker dropped %s during the audit", show.Plural(*counted, "message")),
		})
	}
}

// dropsStep is the way to learn whose messages were dropped.
func (p *Pass) dropsStep() string {
	if p.Coverage.Uses("log") || p.Coverage.Uses("api") {
		return "Look for a slow or offline client in `mqttaudit watch`."
	}
	return sentences("Find out for which client.", p.Broker.Advice.Clients)
}

func queueWords(c *model.Client) string {
	return fmt.Sprintf("%s queued, %s dropped", show.Count(orZero(c.Queued)), show.Count(orZero(c.Dropped)))
}

// longAgo reports whether a time is known, and older than long_lived with no count to say more.
func (p *Pass) longAgo(t time.Time) bool {
	return !t.IsZero() && p.Coverage.Dropped == nil && p.End.Sub(t) > time.Duration(p.Policy.Limits.LongLived)
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}
