package rules

import (
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const (
	// Fewer repeats, or quicker ones, are the parts of one program that each ask for the same filter as it starts.
	resubscribeLoop = 5
	resubscribeTime = 3 * time.Second
	// A loop slower than this is a device's way to be sure, and costs little unless it pulls retained messages.
	resubscribeHaste = 10 * time.Second
)

// resubscribeLoops reports the clients that keep subscribing to a filter that they hold.
func resubscribeLoops(p *Pass) {
	for c := range p.Others() {
		r := c.Resubscribes
		if r == nil || strings.HasPrefix(c.ID, model.IDPrefix) || c.Offline() {
			continue
		}
		period := r.Last.Sub(r.First)
		if r.Count < resubscribeLoop || period < resubscribeTime || !r.Recurs(p.End) {
			continue
		}
		f := model.Finding{
			Severity: model.Info, Client: c.Name(), Filter: r.Filter,
			Message: fmt.Sprintf("%s subscribed to %s again %s in %s, and each subscribe pulls its retained messages",
				c.Name(), r.Filter, show.Plural(r.Count, "time"), show.Duration(period)),
			Fix:      "Make it subscribe only once, when it connects.",
			Evidence: append([]string{"last at " + show.Time(r.Last)}, describe(c)...),
		}
		pulls := c.RetainedMessages >= uint64(r.Count)
		if pulls {
			f.Evidence = append(f.Evidence, "sent "+show.Plural(c.RetainedMessages, "retained message"))
		}
		if pulls || period < time.Duration(r.Count)*resubscribeHaste {
			f.Severity = model.Warning
		}
		p.Report(f)
	}
}
