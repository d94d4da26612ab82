package nats

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

// lister joins the connections with what JetStream stores for sessions.
type lister struct {
	store *evidence.Store
	// names has the last listing's stored sessions by hash; an ID is empty if it was sought in vain.
	names map[string]string
}

func (n *lister) list(ctx context.Context, c *adminapi.Client) (*adminapi.Listing, error) {
	varz, err := getServerInfo(ctx, c)
	if err != nil {
		return nil, err
	}
	connections, err := getConnections(ctx, c, "/connz?subs=detail&auth=true")
	if err != nil {
		return nil, err
	}
	consumers, stored, err := getConsumers(ctx, c)
	if err != nil {
		return nil, err
	}
	l := &adminapi.Listing{}
	for _, row := range connections {
		addOnline(l, row, consumers[sessionHash(row.ID)])
	}
	for _, row := range connections {
		delete(consumers, sessionHash(row.ID))
	}
	offline := max(len(consumers), stored-len(connections))
	if varz.Routes > 0 || varz.Gateway.Name != "" {
		l.NoteHidden("This server is one of a cluster, and lists only its own connections; audit the others too.")
	} else if offline > 0 {
		l.NoteHidden("NATS does not show the QoS 0 filters of offline sessions (%s here), nor a session that has no others. "+
			"They receive nothing until the client connects.", show.Count(offline))
	}
	n.findNames(ctx, c, consumers)
	for _, hash := range slices.Sorted(maps.Keys(consumers)) {
		addAbsent(l, hash, n.names[hash], consumers[hash])
	}
	return l, nil
}

// findNames looks for the IDs behind hashes among the clients that any source knows
// and, once for each hash, among the server's recently closed connections.
func (n *lister) findNames(ctx context.Context, c *adminapi.Client, consumers map[string][]consumerRow) {
	names := map[string]string{}
	var anyUnnamed, anyNew bool
	for hash := range consumers {
		id, known := n.names[hash]
		names[hash] = id
		anyUnnamed = anyUnnamed || id == ""
		anyNew = anyNew || !known
	}
	try := func(id string) {
		if hash := sessionHash(id); consumers[hash] != nil {
			names[hash] = id
		}
	}
	if anyUnnamed {
		n.store.EachClient(func(c *model.Session, _ []*model.Holding) { try(c.ID) })
	}
	if anyNew {
		closed, _ := getConnections(ctx, c, "/connz?state=closed") // without it, a session keeps its hash
		for _, row := range closed {
			try(row.ID)
		}
	}
	n.names = names
}

const qosNote = "NATS does not say whether this is QoS 1 or 2."

func (c *consumerRow) subscription(client string) evidence.Subscription {
	return evidence.Subscription{
		Client:     client,
		Filter:     filterOf(c.Config.Filter),
		QoS:        new(1),
		Since:      c.Created,
		SinceExact: !c.Created.IsZero(),
		Note:       qosNote,
	}
}

func countQueued(consumers []consumerRow) *int64 {
	if len(consumers) == 0 {
		return nil
	}
	var n int64
	for _, c := range consumers {
		n += c.Pending + c.AckPending
	}
	return &n
}

func addOnline(l *adminapi.Listing, row connectionRow, consumers []consumerRow) {
	byFilter := map[string]*consumerRow{}
	delivers := map[string]bool{}
	for i, c := range consumers {
		byFilter[c.Config.Filter] = &consumers[i]
		delivers[c.Config.Deliver] = true
	}
	// A filter with no consumer is QoS 0, unless there are deliveries whose consumer is out of sight.
	plainQoS := new(0)
	received := new(uint64)
	for _, sub := range row.Subs {
		switch first, _, _ := strings.Cut(sub.Subject, "."); {
		case strings.HasPrefix(sub.Subject, "$MQTT.sub.") && !delivers[sub.Subject]:
			plainQoS = nil
		case first == ">" || first == "*": // its count includes internal messages that are never delivered
			received = nil
		case received != nil && !isInternal(sub.Subject):
			*received += sub.Msgs
		}
	}
	for _, sub := range row.Subs {
		switch c := byFilter[sub.Subject]; {
		case sub.Subject == "" || isInternal(sub.Subject) || strings.HasSuffix(sub.SID, parentSuffix):
		case c != nil:
			l.Subscriptions = append(l.Subscriptions, c.subscription(row.ID))
		default:
			l.Subscriptions = append(l.Subscriptions, evidence.Subscription{Client: row.ID, Filter: filterOf(sub.Subject), QoS: plainQoS})
		}
	}
	l.Clients = append(l.Clients, evidence.Client{
		ID: row.ID, Address: broker.PeerAddress(row.IP, row.Port), User: row.User, Protocol: "3.1.1",
		Connected: new(true), Since: row.Start, Received: received, Queued: countQueued(consumers),
	})
}

// addAbsent adds a session that has no connection to this server.
func addAbsent(l *adminapi.Listing, hash, id string, consumers []consumerRow) {
	c := evidence.Client{ID: id, Queued: countQueued(consumers)}
	if id == "" {
		c.Address = "session " + hash
	}
	// A bound consumer's client is on another server, or has only just connected.
	if !slices.ContainsFunc(consumers, func(c consumerRow) bool { return c.Bound }) {
		c.Connected = new(false)
		c.Persistent = new(true)
	}
	l.Clients = append(l.Clients, c)
	parents := map[string]int{} // a/# has a second consumer, for a
	for _, consumer := range consumers {
		if parent, ok := strings.CutSuffix(consumer.Config.Filter, ".>"); ok {
			parents[parent]++
		}
	}
	for _, consumer := range consumers {
		parents[consumer.Config.Filter]--
		if parents[consumer.Config.Filter] < 0 && consumer.Config.Filter != "" {
			l.Subscriptions = append(l.Subscriptions, consumer.subscription(cmp.Or(id, c.Address)))
		}
	}
}
