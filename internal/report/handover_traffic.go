package report

import (
	"cmp"
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

const chartBars = 12

func (h *handover) hasTraffic() bool { return h.Totals.Seconds > 0 && len(h.Measured()) > 0 }

func (h *handover) traffic() {
	if !h.hasTraffic() {
		h.doc.Add("Traffic", Paragraph{Text: "Unknown: no traffic was measured."}, h.loadBySubscriber())
		return
	}
	bursts := &Table{Columns: []string{"=Burst", "=Start", "Branch", ">Seconds", ">Extra messages", ">Extra payload", ">Peak msg/s", "Broker's queues"}}
	for i, b := range h.Bursts {
		queues := "not seen to recover"
		if b.Ongoing {
			queues = "burst still going at the end"
		} else if b.Recovery != nil {
			queues = "normal within " + show.Number(*b.Recovery) + "s"
		}
		bursts.Add(Words(fmt.Sprint("B", i+1)), Words(h.moment(b.Start)), Name(b.Branch), Words(show.Number(b.Seconds)), Words(show.Count(b.Messages)),
			Words(show.Bytes(float64(b.PayloadBytes))), Words(show.Number(b.PeakRate)), Words(queues))
	}
	h.doc.Add("Traffic", Paragraph{Text: "Measured: " + traffic(h.Result, true)}, h.trafficOverTime(), bursts, h.loadBySubscriber(), h.loadByBranch())
}

func (h *handover) trafficOverTime() Chart {
	bursts := "there was no burst"
	if len(h.Bursts) > 0 {
		bursts = "dashed frames mark bursts"
	}
	return Chart{
		Title: "Traffic over time", SVG: timelineSVG(h.Timeline, h.Bursts, h.zone),
		Caption: fmt.Sprintf("Measured messages a second. The area is the mean and the line the busiest second; %s. Times are %s.", bursts, h.zone),
	}
}

// consumer is a connected client, or a share group of them.
type consumer struct {
	*model.Client
	members int
	total   model.DeliveryRate
}

// consumers adds up share groups, as a member alone understates the service. The heaviest is first.
func (h *handover) consumers() (list []*consumer) {
	groupOf := map[string]string{}
	groups := map[string]*consumer{}
	for i := range h.Subscriptions {
		sub := &h.Subscriptions[i]
		if group, _ := topic.Split(sub.Filter); group != "" && groupOf[sub.Client] == "" {
			groupOf[sub.Client] = sub.Filter
		}
	}
	for _, c := range h.others() {
		if c.Offline() || c.Value() == 0 {
			continue
		}
		if g := groups[groupOf[c.Name()]]; g != nil {
			g.members++
			g.total.Rate = new(g.total.Value() + c.Value())
			if g.total.Basis == model.Measured || c.Basis == model.AtLeast {
				g.total.Basis = c.Basis
			}
			continue
		}
		list = append(list, &consumer{c, 1, c.DeliveryRate})
		if group := groupOf[c.Name()]; group != "" {
			groups[group] = list[len(list)-1]
		}
	}
	slices.SortStableFunc(list, func(a, b *consumer) int { return cmp.Compare(b.total.Value(), a.total.Value()) })
	return list
}

func (h *handover) loadBySubscriber() Chart {
	all := h.consumers()
	historian := slices.IndexFunc(all, func(c *consumer) bool { return isHistorian(c.Client) })
	var bars []bar
	for i, c := range all {
		if i < chartBars || i == historian {
			bars = append(bars, bar{
				name: c.Name(), value: c.total.Value(), strong: isHistorian(c.Client),
				label: joined(", ", show.Number(c.total.Value())+" "+basisWord(c.total.Basis), when(c.members > 1, "group of "+show.Count(c.members))),
			})
		}
	}
	caption := "No connected historian with a known load is in sight."
	mark := 0.0
	if historian >= 0 {
		caption = "Historians are dark, and the dashed line is the busiest of them."
		mark = all[historian].total.Value()
	}
	caption = "Mean messages a second to the connected clients in sight. " + caption
	if hidden := len(all) - len(bars); hidden > 0 {
		caption += " Not shown: " + show.Plural(hidden, "lighter client") + "."
	}
	return Chart{Title: "Load by subscriber", SVG: barsSVG(bars, mark), Caption: caption}
}

func (h *handover) loadByBranch() Chart {
	var bars []bar
	for _, b := range h.ByBranch {
		rate := float64(b.Messages) / h.Totals.Seconds
		bars = append(bars, bar{name: b.Filter, value: rate, label: show.Number(rate) + " on " + show.Plural(b.Topics, "topic")})
	}
	return Chart{Title: "Load by branch", SVG: barsSVG(bars, 0), Caption: "Measured mean messages a second under the busiest branches."}
}
