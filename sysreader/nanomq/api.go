package nanomq

import (
	"context"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

type reply[Row any] struct {
	Code int
	Data []Row
}

func getAll[Row any](ctx context.Context, c *adminapi.Client, path string) ([]Row, error) {
	return adminapi.GetRows(ctx, c, path, func(r *reply[Row]) []Row {
		if r.Code != 0 {
			return nil
		}
		return r.Data
	})
}

// recognise goes by the description, because EMQX 4 has the same paths.
func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	brokers, err := getAll[struct{ Sysdescr, Version string }](ctx, c, "/brokers")
	if err != nil {
		return "", err
	}
	if len(brokers) == 0 || !strings.Contains(brokers[0].Sysdescr, "NanoMQ") {
		return "", adminapi.ErrNotAPI
	}
	return brokers[0].Version, nil
}

// unnamedSession holds the subscriptions whose client the broker no longer names.
const unnamedSession = "unnamed session"

func list(ctx context.Context, c *adminapi.Client) (*adminapi.Listing, error) {
	clients, err := getAll[clientRow](ctx, c, "/clients")
	if err != nil {
		return nil, err
	}
	subs, err := getAll[struct {
		ClientID, Topic string
		QoS             *int
	}](ctx, c, "/subscriptions")
	if err != nil {
		return nil, err
	}
	l := &adminapi.Listing{}
	for _, row := range clients {
		client := row.client()
		if row.State != "" {
			client.Connected = new(row.State == "connected")
		}
		if row.State == "disconnected" { // NanoMQ resets the Clean flag of a session that it keeps
			client.Persistent = new(true)
		}
		if row.ID != "" {
			l.Clients = append(l.Clients, client)
		}
	}
	for _, row := range subs {
		if row.Topic == "" {
			continue
		}
		if row.ClientID == "" {
			row.ClientID = unnamedSession
			l.Clients = append(l.Clients, evidence.Client{Address: unnamedSession})
		}
		l.Subscriptions = append(l.Subscriptions, evidence.Subscription{Client: row.ClientID, Filter: row.Topic, QoS: broker.GrantedQoS(row.QoS)})
	}
	return l, nil
}
