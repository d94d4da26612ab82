package vernemq

import (
	"context"
	"fmt"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

// maxRows is the most rows asked for. There is no paging, and the default is 100.
const maxRows = 400_000

type sessionRow struct {
	ID        string                 `json:"client_id"`
	Plugin    broker.Lenient[bool]   `json:"is_plugin"`
	Online    *bool                  `json:"is_online"`
	Clean     broker.Lenient[*bool]  `json:"clean_session"`
	User      broker.Lenient[string] `json:"user"`
	Host      string                 `json:"peer_host"`
	Port      int                    `json:"peer_port"`
	Level     int                    `json:"protocol"`
	StartedAt broker.Lenient[int64]  `json:"session_started_at"`
	Stored    *int64                 `json:"offline_messages"`
	Waiting   int64                  `json:"online_messages"`
	Topic     string                 `json:"topic"`
	QoS       broker.Lenient[*int]   `json:"qos"`
	RAP       *bool                  `json:"rap"`
	NoLocal   bool                   `json:"no_local"`
}

// getSessions lets a session take 2 s: one slower than the row timeout is silently left out.
func getSessions(ctx context.Context, c *adminapi.Client, limit int, columns ...string) ([]sessionRow, error) {
	path := fmt.Sprintf("/session/show?--%s&--limit=%d&--rowtimeout=2000", strings.Join(columns, "&--"), limit)
	return adminapi.GetRows(ctx, c, path, func(r *struct{ Table []sessionRow }) []sessionRow { return r.Table })
}

func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	_, err := getSessions(ctx, c, 1, "client_id")
	return "", err
}

func list(ctx context.Context, c *adminapi.Client) (*adminapi.Listing, error) {
	// Subscriptions come from the registry, so this query waits for no busy session.
	subs, err := getSessions(ctx, c, maxRows, "client_id", "topic", "qos", "rap", "no_local")
	if err != nil {
		return nil, err
	}
	clients, err := getSessions(ctx, c, maxRows,
		"client_id", "is_plugin", "is_online", "clean_session", "user", "peer_host", "peer_port", "protocol",
		"session_started_at", "offline_messages", "online_messages")
	if err != nil {
		return nil, err
	}
	l := &adminapi.Listing{}
	if len(subs) == 0 || len(clients) == 0 {
		l.NoteMissingRows("VerneMQ answered with an empty table, as it also does when a query fails. Look for an error in its log.")
	}
	if max(len(subs), len(clients)) >= maxRows {
		l.NoteMissingRows("VerneMQ's API has no paging, and the rows after the first %s are missing.", show.Count(maxRows))
	}
	plugins := map[string]bool{} // they subscribe inside the broker
	for _, row := range clients {
		plugins[row.ID] = row.Plugin.Value
		if row.Plugin.Value || row.ID == "" {
			continue
		}
		client := evidence.Client{
			ID:        row.ID,
			Address:   broker.PeerAddress(row.Host, row.Port),
			User:      row.User.Value,
			Protocol:  broker.ProtocolOfLevel(row.Level),
			Bridge:    row.Level > 0x80,
			Connected: row.Online,
			Since:     broker.FromMillis(row.StartedAt.Value),
		}
		if row.Stored != nil {
			client.Queued = new(*row.Stored + row.Waiting)
		}
		if clean := row.Clean.Value; clean != nil {
			client.Persistent = new(!*clean)
		}
		l.Clients = append(l.Clients, client)
	}
	for _, row := range subs {
		if row.ID == "" || row.Topic == "" || plugins[row.ID] {
			continue
		}
		sub := evidence.Subscription{Client: row.ID, Filter: row.Topic, QoS: broker.GrantedQoS(row.QoS.Value)}
		if row.RAP != nil {
			sub.Options = &model.Options{NoLocal: row.NoLocal, RetainAsPublished: *row.RAP}
		}
		l.Subscriptions = append(l.Subscriptions, sub)
	}
	return l, nil
}
