package nats

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

type serverInfo struct {
	ID      string `json:"server_id"`
	Version string
	Routes  int
	Gateway struct{ Name string }
}

type connectionRow struct {
	ID    string `json:"mqtt_client"`
	IP    string
	Port  int
	Start time.Time
	User  string `json:"authorized_user"`
	Subs  []struct {
		Subject, SID string
		Msgs         uint64
	} `json:"subscriptions_list_detail"`
}

// consumerRow holds the messages for one QoS 1 or 2 filter. Its name starts with the session's hash.
type consumerRow struct {
	Name    string
	Created time.Time
	Config  struct {
		Filter  string `json:"filter_subject"`
		Deliver string `json:"deliver_subject"`
	}
	Pending    int64 `json:"num_pending"`
	AckPending int64 `json:"num_ack_pending"`
	Bound      bool  `json:"push_bound"`
}

type accountRow struct {
	Streams []struct {
		Name      string
		State     struct{ Messages int }
		Consumers []consumerRow `json:"consumer_detail"`
	} `json:"stream_detail"`
}

func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	varz, err := getServerInfo(ctx, c)
	return varz.Version, err
}

func getServerInfo(ctx context.Context, c *adminapi.Client) (varz serverInfo, err error) {
	if err = c.Get(ctx, "/varz", &varz); err == nil && varz.ID == "" {
		err = adminapi.ErrNotAPI
	}
	return varz, err
}

// nextPage is the path of the next page, if the rows so far fall short of the total.
func nextPage(path string, before, now, total int) string {
	if now == 0 || before+now >= total {
		return ""
	}
	return fmt.Sprintf("%s&offset=%d", path, before+now)
}

// getConnections returns those that speak MQTT.
func getConnections(ctx context.Context, c *adminapi.Client, path string) ([]connectionRow, error) {
	rows, err := adminapi.GetPages(ctx, c, path, func(p *struct {
		Total       int
		Connections []connectionRow
	}, _, rows int) ([]connectionRow, string) {
		return p.Connections, nextPage(path, rows, len(p.Connections), p.Total)
	})
	return slices.DeleteFunc(rows, func(row connectionRow) bool { return row.ID == "" }), err
}

// getConsumers returns the consumers by session hash, and how many sessions are stored.
func getConsumers(ctx context.Context, c *adminapi.Client) (consumers map[string][]consumerRow, stored int, err error) {
	const path = "/jsz?accounts=true&consumers=true&config=true"
	accounts, err := adminapi.GetPages(ctx, c, path, func(p *struct {
		Total   int          `json:"accounts"`
		Details []accountRow `json:"account_details"`
	}, _, rows int) ([]accountRow, string) {
		return p.Details, nextPage(path, rows, len(p.Details), p.Total)
	})
	consumers = map[string][]consumerRow{}
	for _, account := range accounts {
		for _, stream := range account.Streams {
			if stream.Name == "$MQTT_sess" {
				stored += stream.State.Messages
			}
			for _, consumer := range stream.Consumers {
				subject, ok := strings.CutPrefix(consumer.Config.Filter, "$MQTT.msgs.")
				if hash, _, named := strings.Cut(consumer.Name, "_"); ok && named && stream.Name == "$MQTT_msgs" {
					consumer.Config.Filter = subject
					consumers[hash] = append(consumers[hash], consumer)
				}
			}
		}
	}
	return consumers, stored, err
}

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
		l.NoteHidden("NATS does not show the QoS 0 filters of offline sessions (%s here), nor a session that has no others. They receive nothing until the client connects.", show.Count(offline))
	}
	n.name(ctx, c, consumers)
	for hash, held := range consumers {
		addAbsent(l, hash, n.names[hash], held)
	}
	return l, nil
}

// name looks for the IDs behind hashes among the clients that any source knows
// and, once for each hash, among the server's recently closed connections.
func (n *lister) name(ctx context.Context, c *adminapi.Client, consumers map[string][]consumerRow) {
	names := map[string]string{}
	var unnamed, unsought bool
	for hash := range consumers {
		id, sought := n.names[hash]
		names[hash], unnamed, unsought = id, unnamed || id == "", unsought || !sought
	}
	try := func(id string) {
		if hash := sessionHash(id); consumers[hash] != nil {
			names[hash] = id
		}
	}
	if unnamed {
		n.store.EachClient(func(c *model.Session, _ []*model.Holding) { try(c.ID) })
	}
	if unsought {
		closed, _ := getConnections(ctx, c, "/connz?state=closed") // without it, a session keeps its hash
		for _, row := range closed {
			try(row.ID)
		}
	}
	n.names = names
}

const qosNote = "NATS does not say whether this is QoS 1 or 2."

func (c *consumerRow) subscription(client string) evidence.Subscription {
	return evidence.Subscription{Client: client, Filter: filterOf(c.Config.Filter), QoS: new(1), Since: c.Created, SinceExact: !c.Created.IsZero(), Note: qosNote}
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
	byFilter, delivers := map[string]*consumerRow{}, map[string]bool{}
	for i, c := range consumers {
		byFilter[c.Config.Filter], delivers[c.Config.Deliver] = &consumers[i], true
	}
	// A filter with no consumer is QoS 0, unless there are deliveries whose consumer is out of sight.
	plain, received := new(0), new(uint64)
	for _, sub := range row.Subs {
		switch first, _, _ := strings.Cut(sub.Subject, "."); {
		case strings.HasPrefix(sub.Subject, "$MQTT.sub.") && !delivers[sub.Subject]:
			plain = nil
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
			l.Subscriptions = append(l.Subscriptions, evidence.Subscription{Client: row.ID, Filter: filterOf(sub.Subject), QoS: plain})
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
		c.Connected, c.Persistent = new(false), new(true)
	}
	l.Clients = append(l.Clients, c)
	parents := map[string]int{} // a/# has a second consumer, for a
	for _, consumer := range consumers {
		if parent, ok := strings.CutSuffix(consumer.Config.Filter, ".>"); ok {
			parents[parent]++
		}
	}
	for _, consumer := range consumers {
		if parents[consumer.Config.Filter]--; parents[consumer.Config.Filter] < 0 && consumer.Config.Filter != "" {
			l.Subscriptions = append(l.Subscriptions, consumer.subscription(cmp.Or(id, c.Address)))
		}
	}
}
