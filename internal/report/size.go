package report

import (
	"fmt"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/size"
)

// Size is the formats of a sizing.
var Size = Formats[*size.Result]{Text(sizeText), JSON[*size.Result]()}

func sizeText(p *Printer, r *size.Result) {
	if e := r.Estimate; e != nil {
		p.Para(Bold, "", "Calculated, for one subscriber at QoS %d", r.QoS)
		p.Para(Plain, "  topics   ", "%s", show.Count(e.Topics))
		p.Para(Plain, "  rate     ", "%s", show.Rate(e.Rate))
		p.Para(Plain, "  payload  ", "%s", bandwidth(e.PayloadRate))
		p.Para(Plain, "  wire     ", "%s, with headers, topics and acknowledgements", bandwidth(e.WireRate))
		whatIfText(p, e.WhatIf)
		return
	}
	p.Para(Bold, "", "Measured for %s s; wire figures are for a subscriber at QoS %d", show.Number(r.Seconds), r.QoS)
	var rows [][]string
	for _, f := range r.Filters {
		rows = append(rows, sizeRow(&f, r.Seconds))
	}
	p.Table([]string{"filter", ">topics", ">messages", ">msg/s", ">peak", ">payload/s", ">wire/s", ">share"}, rows)
	for _, f := range r.Filters {
		filterText(p, &f, r.Seconds)
	}
	commissioningText(p, r.Retained, r.Bursts, r.Sparkplug)
	scaledText(p, r.Scaled)
	for _, g := range r.Gaps {
		if g.Affects != model.Subscriptions { // other clients' filters change no figure here
			p.Labelled(Warn, "gap  ", Plain, g.String())
		}
	}
}

func bandwidth(bytesPerSecond float64) string {
	return fmt.Sprintf("%s/s (%s Mbit/s)", show.Bytes(bytesPerSecond), show.Number(bytesPerSecond*8/1e6))
}

func sizeRow(f *size.Filter, seconds float64) []string {
	if f.Rate == nil {
		return []string{f.Filter, "?", "?", "?", "?", "?", "?", "?"}
	}
	share := "?"
	if f.Share != nil {
		share = show.Percent(*f.Share)
	}
	return []string{
		f.Filter, show.Count(*f.Topics), show.Count(*f.Messages), model.DeliveryRate{Rate: f.Rate, Basis: f.Basis}.Short(), show.Number(*f.PeakRate),
		show.Bytes(float64(*f.PayloadBytes) / seconds), show.Bytes(float64(*f.WireBytes) / seconds), share,
	}
}

func filterText(p *Printer, f *size.Filter, seconds float64) {
	p.Heading(f.Filter)
	switch {
	case f.Rate == nil:
		p.Para(Warn, "  ", "Not measured: the auditor's login may not subscribe to it.")
		return
	case f.Retained != nil:
		p.Para(Plain, "  retained ", "%s, %s of payload", show.Plural(f.Retained.Messages, "message"), show.Bytes(float64(f.Retained.PayloadBytes)))
	}
	if *f.Messages == 0 {
		p.Step(Plain, "  ", model.Step{Do: "Nothing live arrived. To find out why, run this with the same broker and login", Lines: []string{"mqttaudit why " + show.Shell(f.Filter)}})
		return
	}
	var mix, busiest []string
	add := func(messages uint64, words string) {
		if messages > 0 {
			mix = append(mix, show.Percent(float64(messages)/float64(*f.Messages))+" "+words)
		}
	}
	add(f.QoSMix.QoS0, "at 0")
	add(f.QoSMix.QoS1, "at 1 or higher")
	add(f.QoSMix.QoS2, "at 2")
	add(f.QoSMix.Unknown, "not sampled")
	for _, b := range f.Busiest {
		busiest = append(busiest, fmt.Sprintf("%s (%s)", b.Filter, show.Rate(float64(b.Messages)/seconds)))
	}
	p.Para(Plain, "  QoS      ", "%s", strings.Join(mix, ", "))
	p.Para(Plain, "  busiest  ", "%s", strings.Join(busiest, ", "))
	if f.Avoided > 0 {
		p.Para(Plain, "  narrower ", "%s of it is commands, config or debug output%s", show.Percent(float64(f.Avoided)/float64(*f.Messages)),
			when(len(f.Narrower) > 0, "; these leave that out:"))
	}
	for _, path := range f.Narrower {
		p.Para(Good, "           ", "%s", show.Shell(path))
	}
	whatIfText(p, f.WhatIf)
}

func whatIfText(p *Printer, w *size.WhatIf) {
	if w == nil {
		return
	}
	if w.OutageSeconds > 0 {
		p.Para(Plain, "  backlog  ", "%s messages after an outage of %s", show.Number(w.Backlog), show.Seconds(w.OutageSeconds))
	}
	switch {
	case w.Never:
		p.Para(Bad, "  catch-up ", "never: a consumer at %s falls further behind", show.Rate(w.ConsumerRate))
	case w.CatchUp != nil && w.OutageSeconds > 0:
		p.Para(Plain, "  catch-up ", "%s for a consumer at %s", show.Seconds(*w.CatchUp), show.Rate(w.ConsumerRate))
	}
	if w.Members != nil {
		p.Para(Plain, "  $share   ", "%s would keep up", show.Plural(*w.Members, "member"))
	}
}

func scaledText(p *Printer, s *size.Scaled) {
	if s == nil {
		return
	}
	p.Heading("Burst × " + show.Number(s.Scale))
	if s.From == "" {
		p.Para(Warn, "  ", "No burst was seen: restart one gateway while this listens.")
		return
	}
	text := fmt.Sprintf("%s messages and %s, from %s", show.Number(*s.Messages), show.Bytes(*s.PayloadBytes), s.From)
	if s.PeakRate != nil {
		text += "; a peak of " + show.Rate(*s.PeakRate) + " if they coincide"
	}
	if s.Drain != nil {
		text += "; the consumer needs " + show.Seconds(*s.Drain) + " for it"
	}
	p.Para(Plain, "  ", "%s", text)
}
