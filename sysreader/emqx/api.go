package emqx

import (
	"context"
	"fmt"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

// pageSize is a tenth of the most allowed, which keeps each request short.
const pageSize = 1000

type clientRow struct {
	ID             string                    `json:"clientid"`
	User           string                    `json:"username"`
	IP             string                    `json:"ip_address"`
	Port           broker.Lenient[int]       `json:"port"`
	Level          broker.Lenient[int]       `json:"proto_ver"`
	Bridge         bool                      `json:"is_bridge"`
	Connected      *bool                     `json:"connected"`
	Expiry         *int64                    `json:"expiry_interval"`
	ConnectedAt    broker.Lenient[time.Time] `json:"connected_at"`
	DisconnectedAt broker.Lenient[time.Time] `json:"disconnected_at"`
	Sent           *uint64                   `json:"send_msg"`
	Dropped        *int64                    `json:"send_msg.dropped"`
	QueueDropped   *int64                    `json:"mqueue_dropped"`
	Queued         *int64                    `json:"mqueue_len"`
}

type subscriptionRow struct {
	Client string `json:"clientid"`
	Topic  string `json:"topic"`
	subscriptionOptions
}

type page[Row any] struct {
	Data []Row
	Meta struct {
		HasNext *bool
		Count   int
	}
}

func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	var first page[subscriptionRow]
	if err := c.Get(ctx, "/subscriptions?page=1&limit=1", &first); err != nil {
		return "", err
	}
	if first.Data == nil {
		return "", adminapi.ErrNotAPI
	}
	// A scoped key may not read this, and the audit does not need it.
	if nodes, _ := adminapi.GetArray[struct{ Version string }](ctx, c, "/nodes"); len(nodes) > 0 {
		return nodes[0].Version, nil
	}
	return "", nil
}

func getAll[Row any](ctx context.Context, c *adminapi.Client, path string) ([]Row, error) {
	pagePath := func(n int) string { return fmt.Sprintf("%s?page=%d&limit=%d", path, n, pageSize) }
	return adminapi.GetPages(ctx, c, pagePath(1), func(p *page[Row], pages, rows int) ([]Row, string) {
		// With durable sessions a page may be short or empty, so hasnext decides. Early 5.0 lacks it.
		more := len(p.Data) == pageSize || len(p.Data) > 0 && rows+len(p.Data) < p.Meta.Count
		if p.Meta.HasNext != nil {
			more = *p.Meta.HasNext
		}
		if more {
			return p.Data, pagePath(pages + 1)
		}
		return p.Data, ""
	})
}

func list(ctx context.Context, c *adminapi.Client) (*adminapi.Listing, error) {
	clients, err := getAll[clientRow](ctx, c, "/clients")
	if err != nil {
		return nil, err
	}
	subs, err := getAll[subscriptionRow](ctx, c, "/subscriptions")
	if err != nil {
		return nil, err
	}
	l := &adminapi.Listing{}
	l.Refusals = countRefusals(ctx, c)
	for _, row := range clients {
		if row.ID != "" {
			l.Clients = append(l.Clients, row.client())
		}
	}
	for _, row := range subs {
		if row.Client != "" && row.Topic != "" { // one with no client is a process inside the broker
			l.Subscriptions = append(l.Subscriptions, row.subscription(row.Client, row.Topic))
		}
	}
	return l, nil
}

func (row *clientRow) client() evidence.Client {
	c := evidence.Client{
		ID:        row.ID,
		User:      row.User,
		Address:   broker.PeerAddress(row.IP, row.Port.Value),
		Protocol:  broker.ProtocolOfLevel(row.Level.Value),
		Bridge:    row.Bridge,
		Connected: row.Connected,
		Since:     row.ConnectedAt.Value,
		Received:  row.Sent,
		Queued:    row.Queued,
		Dropped:   row.Dropped,
	}
	if row.Expiry != nil {
		c.Persistent = new(*row.Expiry > 0)
	}
	if c.Offline() {
		c.Since = row.DisconnectedAt.Value
		c.Persistent = new(true)
	}
	// The two counts overlap: one is the connection's, and the other the session's.
	if c.Dropped == nil || row.QueueDropped != nil && *row.QueueDropped > *c.Dropped {
		c.Dropped = row.QueueDropped
	}
	return c
}

// countRefusals is nil if the metrics cannot be read, or cannot vouch for a zero:
// under `deny_action = disconnect` only the count of all denials moves.
func countRefusals(ctx context.Context, c *adminapi.Client) *int64 {
	var m struct {
		Refused *int64 `json:"packets.subscribe.error"`
		Denied  *int64 `json:"authorization.deny"`
	}
	err := c.Get(ctx, "/metrics?aggregate=true", &m)
	if err != nil || m.Refused == nil {
		return nil
	}
	nothingDenied := m.Denied != nil && *m.Denied <= 0
	if *m.Refused == 0 && !nothingDenied {
		return nil
	}
	return m.Refused
}
