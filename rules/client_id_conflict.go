package rules

import (
	"fmt"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

func init() {
	register(&Rule{
		ID: "client-id-conflict", Rank: 6,
		Needs: model.Connects,
		Title: "Two programs share a client ID",
		What: "One ID was taken over three times or more, each within a minute of the last. " +
			"It is an error, or a note if the last time was longer than `long_lived` ago.",
		Why:      "Each connect throws the other program off, so both keep losing messages and subscriptions.",
		Evidence: "Connects as they happen, from a log, log topics, events or a capture.",
		Fix:      "Give each program its own client ID. Look for a cloned machine or a second instance.",
		Settings: "`limits.long_lived` (24h).",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    clientIDConflict,
	})
}

func clientIDConflict(p *Pass) {
	for i := range p.Clients {
		c := &p.Clients[i] // the loop may have ended with both programs gone
		if c.Self || !c.Contested() {
			continue
		}
		f := model.Finding{
			Severity: model.Error, Client: c.Name(), Evidence: describe(c),
			Message: fmt.Sprintf("the ID %s was taken over %s in a row", c.Name(), show.Plural(c.Takeovers, "time")),
		}
		if ago := p.End.Sub(c.TakenOver); !c.TakenOver.IsZero() && ago > time.Duration(p.Policy.Limits.LongLived) {
			f.Severity = model.Info
			f.Message += ", " + show.Duration(ago) + " ago"
		}
		p.Report(f)
	}
}
