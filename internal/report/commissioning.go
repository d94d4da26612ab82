package report

import (
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/rates"
)

func commissioningText(p *Printer, retained *model.Retained, bursts []rates.Burst, sp *model.Sparkplug) {
	if retained != nil {
		p.Heading("Retained snapshot")
		p.Para(Plain, "  ", "%s", retained.Words())
		var rows [][]string
		for _, b := range retained.Branches {
			rows = append(rows, []string{show.Count(b.Messages), show.Bytes(float64(b.PayloadBytes)), b.Filter})
		}
		if len(rows) > 1 {
			p.Table([]string{">messages", ">payload", "branch"}, rows)
		}
	}
	if len(bursts) > 0 {
		p.Heading("Bursts")
	}
	for _, b := range bursts[max(0, len(bursts)-textSubscriptions):] {
		p.Para(Plain, "  "+b.Start.Format("15:04:05")+"  ", "%s", model.BurstWords(&b))
	}
	if sp != nil {
		sparkplugText(p, sp)
	}
}

func sparkplugText(p *Printer, sp *model.Sparkplug) {
	p.Heading("Sparkplug B")
	p.Para(Plain, "  ", "%s", sp.Words())
	var rows [][]string
	for _, n := range sp.Nodes[:min(len(sp.Nodes), textSubscriptions)] {
		bytes, metrics := "?", "?"
		if n.BirthBytes != nil {
			bytes = show.Bytes(float64(*n.BirthBytes))
		}
		if n.Metrics != nil {
			metrics = show.Count(*n.Metrics)
		}
		rows = append(rows, []string{n.Group + "/" + n.Node, show.Count(n.Messages), bytes, metrics})
	}
	p.Table([]string{"node", ">messages", ">birth", ">metrics"}, rows)
}
