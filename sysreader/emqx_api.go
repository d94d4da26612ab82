package sysreader

import (
	"context"
	"fmt"
	"time"

	"mqttaudit/internal/evidence"
)

// emqxPageSize is a tenth of the most allowed, which keeps each request short.
const emqxPageSize = 1000

type emqxClient struct {
	ID             string           `json:"clientid"`
	User           string           `json:"username"`
	IP             string           `json:"ip_address"`
	Port           loose[int]       `json:"port"`
	Level          loose[int]       `json:"proto_ver"`
	Bridge         bool             `json:"is_bridge"`
	Connected      *bool            `json:"connected"`
	Expiry         *int64           `json:"expiry_interval"`
	ConnectedAt    loose[time.Time] `json:"connected_at"`
	DisconnectedAt loose[time.Time] `json:"disconnected_at"`
	Sent           *uint64          `json:"send_msg"`
	Dropped        *int64           `json:"send_msg.dropped"`
	QueueDropped   *int64           `json:"mqueue_dropped"`
	Queued         *int64           `json:"mqueue_len"`
}

type emqxSubscription struct {
	Client string `json:"clientid"`
	Topic  string `json:"topic"`
	emqxOptions
}

type emqxPage[Row any] struct {
	Data []Row
	Meta struct {
		HasNext *bool
		Count   int
	}
}

func emqxRecognise(ctx context.Context, c *apiClient) (string, error) {
	var page emqxPage[emqxSubscription]
	if err := c.get(ctx, "/subscriptions?page=1&limit=1", &page); err != nil {
		return "", err
	}
	if page.Data == nil {
		return "", errNotAPI
	}
	// A scoped key may not read this, and the audit does not need it.
	if nodes, _ := getArray[struct{ Version string }](ctx, c, "/nodes"); len(nodes) > 0 {
		return nodes[0].Version, nil
	}
	return "", nil
}

func emqxRows[Row any](ctx context.Context, c *apiClient, path string) ([]Row, error) {
	page := func(n int) string { return fmt.Sprintf("%s?page=%d&limit=%d", path, n, emqxPageSize) }
	return getPages(ctx, c, page(1), func(p *emqxPage[Row], pages, rows int) ([]Row, string) {
		// With durable sessions a page may be short or empty, so hasnext decides. Early 5.0 lacks it.
		more := len(p.Data) == emqxPageSize || len(p.Data) > 0 && rows+len(p.Data) < p.Meta.Count
		if p.Meta.HasNext != nil {
			more = *p.Meta.HasNext
		}
		if more {
			return p.Data, page(pages + 1)
		}
		return p.Data, ""
	})
}

func emqxList(ctx context.Context, c *apiClient) (*apiListing, error) {
	clients, err := emqxRows[emqxClient](ctx, c, "/clients")
	if err != nil {
		return nil, err
	}
	subs, err := emqxRows[emqxSubscription](ctx, c, "/subscriptions")
	if err != nil {
		return nil, err
	}
	l := &apiListing{}
	l.Refusals = emqxRefusals(ctx, c)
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

func (row *emqxClient) client() evidence.Client {
	c := evidence.Client{
		ID: row.ID, User: row.User, Address: peerAddress(row.IP, row.Port.value), Protocol: protocolOfLevel(row.Level.value), Bridge: row.Bridge,
		Connected: row.Connected, Since: row.ConnectedAt.value, Received: row.Sent, Queued: row.Queued, Dropped: row.Dropped,
	}
	if row.Expiry != nil {
		c.Persistent = new(*row.Expiry > 0)
	}
	if c.Offline() {
		c.Since, c.Persistent = row.DisconnectedAt.value, new(true)
	}
	// The two counts overlap: one is the connection's, and the other the session's.
	if c.Dropped == nil || row.QueueDropped != nil && *row.QueueDropped > *c.Dropped {
		c.Dropped = row.QueueDropped
	}
	return c
}

// emqxRefusals is nil if the metrics cannot be read, or cannot vouch for a zero:
// under `deny_action = disconnect` only the count of all denials moves.
func emqxRefusals(ctx context.Context, c *apiClient) *int64 {
	var m struct {
		Refused *int64 `json:"packets.subscribe.error"`
		Denied  *int64 `json:"authorization.deny"`
	}
	if c.get(ctx, "/metrics?aggregate=true", &m) != nil || m.Refused == nil || *m.Refused == 0 && (m.Denied == nil || *m.Denied > 0) {
		return nil
	}
	return m.Refused
}
