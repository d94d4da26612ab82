package hivemq

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const (
	// maxClients caps the clients whose details are read, at two requests each.
	maxClients = 20_000
	// readTime caps them too, and leaves the rest of a poll's five minutes for the lists of IDs.
	readTime = 3 * time.Minute
)

type page[Row any] struct {
	Items []Row
	Links struct{ Next string } `json:"_links"`
}

type idRow struct{ ID string }

// clientRow leaves out connection.password, which the reply may hold.
type clientRow struct {
	Connected             *bool
	ConnectedAt           broker.Lenient[time.Time]
	MessageQueueSize      *int64
	SessionExpiryInterval *int64
	Connection            struct{ SourceIP, Username, MQTTVersion string }
}

type subscriptionRow struct {
	TopicFilter, QoS, RetainHandling string
	RetainAsPublished, NoLocal       bool
}

var (
	qosByName            = map[string]*int{"AT_MOST_ONCE": new(0), "AT_LEAST_ONCE": new(1), "EXACTLY_ONCE": new(2)}
	retainHandlingByName = map[string]*int{"SEND": new(0), "SEND_IF_NEW_SUBSCRIPTION": new(1), "DO_NOT_SEND": new(2)}
	protocolByName       = map[string]string{
		"MQTTv3_1": "3.1", "MQTTv3_1_1": "3.1.1", "MQTTv5": "5",
		"3.1": "3.1", "3.1.1": "3.1.1", "5": "5", "5.0": "5",
	}
)

func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	_, err := adminapi.GetRows(ctx, c, "/mqtt/clients?limit=50", func(p *page[idRow]) []idRow { return p.Items })
	return "", err
}

// getAll takes only the query from a link, so that a reply cannot send the credentials elsewhere.
func getAll[Row any](ctx context.Context, c *adminapi.Client, path, query string) ([]Row, error) {
	return adminapi.GetPages(ctx, c, path+query, func(p *page[Row], _, _ int) ([]Row, string) {
		if p.Links.Next == "" {
			return p.Items, ""
		}
		next, err := url.Parse(p.Links.Next)
		if err != nil {
			return nil, ""
		}
		return p.Items, path + "?" + next.Query().Encode()
	})
}

func getIDs(ctx context.Context, c *adminapi.Client) ([]idRow, error) {
	ids, err := getAll[idRow](ctx, c, "/mqtt/clients", "?limit=2500")
	if adminapi.StatusOf(err) == http.StatusGone { // the cursor has expired
		ids, err = getAll[idRow](ctx, c, "/mqtt/clients", "?limit=2500")
	}
	return slices.DeleteFunc(ids, func(row idRow) bool { return row.ID == "" }), err
}

func list(ctx context.Context, c *adminapi.Client) (*adminapi.Listing, error) {
	began := time.Now()
	ids, err := getIDs(ctx, c)
	if err != nil {
		return nil, err
	}
	l := &adminapi.Listing{}
	unread := map[string]bool{}
	for i, row := range ids {
		if i >= maxClients || time.Since(began) > readTime {
			unread[row.ID] = true
			continue
		}
		err := addClient(ctx, c, l, row.ID)
		status := adminapi.StatusOf(err)
		if status == http.StatusNotFound || status == http.StatusBadRequest {
			unread[row.ID] = true
		} else if err != nil {
			return nil, err
		}
	}
	if len(unread) == 0 {
		return l, nil
	}
	// A client that was not found has left, or has an ID that a proxy mangles.
	ids, err = getIDs(ctx, c)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, row := range ids {
		if unread[row.ID] {
			names = append(names, row.ID)
			l.Clients = append(l.Clients, evidence.Client{ID: row.ID})
		}
	}
	if len(names) > 0 {
		l.NoteMissingRows("The subscriptions of %s were not read: a poll reads up to %s clients in three minutes, "+
			"and a proxy must pass an escaped / on unchanged.", show.List(names, 3), show.Count(maxClients))
	}
	return l, nil
}

func addClient(ctx context.Context, c *adminapi.Client, l *adminapi.Listing, id string) error {
	path := "/mqtt/clients/" + url.PathEscape(id)
	var reply struct{ Client clientRow }
	if err := c.Get(ctx, path, &reply); err != nil {
		return err
	}
	subs, err := getAll[subscriptionRow](ctx, c, path+"/subscriptions", "")
	if err != nil {
		return err
	}
	row := reply.Client
	client := evidence.Client{
		ID: id, Address: row.Connection.SourceIP, User: row.Connection.Username, Protocol: protocolByName[row.Connection.MQTTVersion],
		Connected: row.Connected, Queued: row.MessageQueueSize,
	}
	if client.Online() {
		client.Since = row.ConnectedAt.Value
	}
	if row.SessionExpiryInterval != nil {
		client.Persistent = new(*row.SessionExpiryInterval > 0)
	}
	l.Clients = append(l.Clients, client)
	for _, s := range subs {
		if s.TopicFilter != "" {
			l.Subscriptions = append(l.Subscriptions, evidence.Subscription{
				Client: id, Filter: s.TopicFilter, QoS: qosByName[s.QoS],
				Options: &model.Options{
					NoLocal:           s.NoLocal,
					RetainAsPublished: s.RetainAsPublished,
					RetainHandling:    retainHandlingByName[s.RetainHandling],
				},
			})
		}
	}
	return nil
}
