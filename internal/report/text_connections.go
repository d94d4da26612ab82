package report

import (
	"cmp"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// filterCounts is how many filters each client is known or inferred to hold.
func filterCounts(r *model.Result) map[string]int {
	held := map[string]int{}
	for i := range r.Subscriptions {
		held[r.Subscriptions[i].Client]++
	}
	return held
}

// connection is a client with a socket, and what is worth saying of that.
type connection struct {
	*model.Client
	remarks string
}

// notableConnections ranks the connections whose bytes tell more than the subscriptions do.
func notableConnections(r *model.Result) (list []connection) {
	var held map[string]int
	for i := range r.Clients {
		c := &r.Clients[i]
		if c.Socket == nil || c.Self {
			continue
		}
		if held == nil {
			held = filterCounts(r)
		}
		notes := []string{c.Socket.UnexplainedWords(), c.Socket.BacklogWords()}
		mayHoldMore := !r.Coverage.Subscriptions.Complete && !c.AllSubscriptionsSeen
		if held[c.Name()] == 0 && mayHoldMore && !c.Socket.Accounted() {
			notes[0] = "no filter known"
		}
		if remarks := joined(", ", notes...); remarks != "" {
			list = append(list, connection{c, remarks})
		}
	}
	// A stalled reader is sent nothing, and must not drop off the end for that.
	slices.SortStableFunc(list, func(a, b connection) int {
		switch {
		case a.Socket.Backlogged() == b.Socket.Backlogged():
			return b.Socket.CompareSent(a.Socket)
		case a.Socket.Backlogged():
			return -1
		}
		return 1
	})
	return list
}

func socketsText(p *Printer, r *model.Result, limit int) {
	list := notableConnections(r)
	if list == nil {
		return
	}
	var rows [][]string
	for _, c := range list[:min(len(list), limit)] {
		rows = append(rows, []string{c.Socket.RateWords(), show.Bytes(float64(c.Socket.SentBytes)), c.Name(), c.remarks})
	}
	p.Heading("Connections to look into")
	p.Table([]string{">sent now", ">in all", "client", ""}, rows)
	if more := len(list) - len(rows); more > 0 {
		p.Para(Faint, "  ", "%s more in %s", show.Count(more), p.whereMore())
	}
}

// connectionsText ranks the clients of a capture by the bytes that they were sent.
func connectionsText(p *Printer, r *model.Result) {
	var clients []model.Client
	for _, c := range r.Clients {
		if c.Wire != nil && !c.Self {
			clients = append(clients, c)
		}
	}
	slices.SortStableFunc(clients, func(a, b model.Client) int {
		return cmp.Or(cmp.Compare(b.Wire.ReceivedBytes, a.Wire.ReceivedBytes), cmp.Compare(b.Wire.PublishedBytes, a.Wire.PublishedBytes))
	})
	var rows [][]string
	for _, c := range clients[:min(len(clients), textSubscriptions)] {
		received, lag := "TLS", ""
		if share := c.Wire.Explained; share != nil {
			received += ", " + show.Percent(*share) + " explained"
		}
		if c.Received != nil {
			received = show.Count(*c.Received)
		}
		if c.Wire.MaxUnacked > 0 {
			lag = show.Number(c.Wire.AckLag*1000) + " ms"
		}
		rows = append(rows, []string{c.Name(), c.State(), received, show.Bytes(float64(c.Wire.ReceivedBytes)), lag, c.PublishesWords()})
	}
	if rows != nil {
		p.Heading("Clients on the wire")
		p.Table([]string{"client", "state", ">received", ">bytes", ">ack lag", "publishes"}, rows)
	}
}
