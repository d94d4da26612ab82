package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const (
	// findingsPerRule keeps one noisy rule from burying the others.
	findingsPerRule = 25
	inJSON          = "The JSON result has them all."
)

// handover composes the report that a site's customer accepts.
type handover struct {
	*model.Result
	doc *Document
	// zone is a bare offset, which is all that a saved result keeps.
	zone *time.Location
}

func handoverDocument(r *model.Result) *Document {
	_, offset := r.End.Zone()
	zone := time.FixedZone(strings.TrimSuffix("UTC"+r.End.Format("-07:00"), "+00:00"), offset)
	h := &handover{Result: r, doc: new(Document), zone: zone}
	h.doc.Title = "MQTT handover report"
	if r.Site != "" {
		h.doc.Title += ": " + r.Site
	}
	h.doc.Subtitle = joined(" · ", r.Broker.URL, show.Time(r.End.In(h.zone)))
	h.doc.Footer = joined(" · ", r.Site, h.doc.Subtitle, "mqttaudit")
	checklist := h.checklist()
	h.front(checklist)
	h.scope()
	h.findings()
	h.unseen()
	h.checks()
	h.wildcards()
	h.approvals()
	h.clients()
	h.logins()
	h.historians()
	h.traffic()
	h.comparison()
	h.doc.Add("Commissioning checklist", Entries{List: checklist})
	h.doc.Add("Acceptance",
		Paragraph{Text: "The signatures acknowledge this report as it stands, with what was not seen and not tested. " + r.Verdict() + "."},
		Remarks("Remarks, agreed actions and tests witnessed"), Signatures{"Handed over by", "Accepted by"})
	return h.doc
}

func (h *handover) moment(t time.Time) string { return t.In(h.zone).Format(time.DateTime) }

func (h *handover) scope() {
	b := &h.Broker
	broker := Words("not contacted; judged from the evidence below")
	login := Words("none")
	if b.URL != "" {
		broker = Name(b.URL)
		login = Words("anonymous, or by certificate")
	}
	if b.Login != "" {
		login = Name(b.Login)
	}
	policy := Words("no policy file")
	if h.Register.File != "" {
		policy = Name(h.Register.File).With("SHA-256 " + h.Register.SHA256)
	}
	period := fmt.Sprintf("%s to %s %s (%s)", h.moment(h.Start), h.moment(h.End), h.zone, show.Duration(h.End.Round(0).Sub(h.Start)))
	if h.Start.IsZero() || h.End.Round(0).Sub(h.Start) < time.Second {
		period = "as of " + show.Time(h.End.In(h.zone))
	}
	h.doc.Add("Scope", Facts{
		{"Site", Words(cmp.Or(h.Site, "not named in the policy"))},
		{"Broker", broker},
		{"Product", Words(joined(", ", b.Label(), when(b.Protocol != "", "audited over MQTT "+b.Protocol)))},
		{"Login name", login},
		{"Period", Words(period)},
		{"Branches measured", Words(cmp.Or(show.List(h.Measured(), 12), "none"))},
		{"Evidence", Words(cmp.Or(show.List(h.Coverage.Sources, 12), "the auditor's own connection only"))},
		{"Policy", policy},
		{"Tool", Words(joined(" ", "mqttaudit", h.Version))},
	})
}
