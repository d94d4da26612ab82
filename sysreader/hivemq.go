package sysreader

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const hivePassAPI = "On HiveMQ Enterprise, enable `<rest-api>` in config.xml and pass it with --api http://HOST:8888."

func init() {
	register(&product{
		name: "hivemq",
		advice: model.Advice{
			Subscriptions: hivePassAPI,
			Clients:       hivePassAPI,
			Refusals:      "HiveMQ's API does not report refusals. Capture the clients' connects with --sniff IFACE or --pcap FILE.",
			Access:        "In the security extension, give the user <login:string> a role of its own, with a permission to subscribe to `<path:bare>`.",
		},
		api: &adminAPI{
			root: "/api/v1", recognise: hiveRecognise, lister: stateless(hiveList),
			login: "HiveMQ takes a user name and password, or a token as the password alone.",
		},
	})
}

// hiveMaxClients caps the clients whose details are read, at two requests each.
const hiveMaxClients = 20_000

type hivePage[Row any] struct {
	Items []Row
	Links struct{ Next string } `json:"_links"`
}

type hiveID struct{ ID string }

// hiveClient leaves out connection.password, which the reply may hold.
type hiveClient struct {
	Connected             *bool
	ConnectedAt           loose[time.Time]
	MessageQueueSize      *int64
	SessionExpiryInterval *int64
	Connection            struct{ SourceIP, Username, MQTTVersion string }
}

type hiveSubscription struct {
	TopicFilter, QoS, RetainHandling string
	RetainAsPublished, NoLocal       bool
}

var (
	hiveQoS            = map[string]*int{"AT_MOST_ONCE": new(0), "AT_LEAST_ONCE": new(1), "EXACTLY_ONCE": new(2)}
	hiveRetainHandling = map[string]*int{"SEND": new(0), "SEND_IF_NEW_SUBSCRIPTION": new(1), "DO_NOT_SEND": new(2)}
	hiveProtocols      = map[string]string{"MQTTv3_1": "3.1", "MQTTv3_1_1": "3.1.1", "MQTTv5": "5"}
)

func hiveRecognise(ctx context.Context, c *apiClient) (string, error) {
	_, err := getRows(ctx, c, "/mqtt/clients?limit=50", func(p *hivePage[hiveID]) []hiveID { return p.Items })
	return "", err
}

// hiveRows takes only the query from a link, so that a reply cannot send the credentials elsewhere.
func hiveRows[Row any](ctx context.Context, c *apiClient, path, query string) ([]Row, error) {
	return getPages(ctx, c, path+query, func(p *hivePage[Row], _, _ int) ([]Row, string) {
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

func hiveIDs(ctx context.Context, c *apiClient) ([]hiveID, error) {
	ids, err := hiveRows[hiveID](ctx, c, "/mqtt/clients", "?limit=2500")
	if statusOf(err) == http.StatusGone { // the cursor has expired
		ids, err = hiveRows[hiveID](ctx, c, "/mqtt/clients", "?limit=2500")
	}
	return slices.DeleteFunc(ids, func(row hiveID) bool { return row.ID == "" }), err
}

func hiveList(ctx context.Context, c *apiClient) (*apiListing, error) {
	ids, err := hiveIDs(ctx, c)
	if err != nil {
		return nil, err
	}
	l, unread := &apiListing{}, map[string]bool{}
	for i, row := range ids {
		if i >= hiveMaxClients {
			unread[row.ID] = true
		} else if err := hiveRead(ctx, c, l, row.ID); statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusBadRequest {
			unread[row.ID] = true
		} else if err != nil {
			return nil, err
		}
	}
	if len(unread) == 0 {
		return l, nil
	}
	// A client that was not found has left, or has an ID that a proxy mangles.
	if ids, err = hiveIDs(ctx, c); err != nil {
		return nil, err
	}
	var names []string
	for _, row := range ids {
		if unread[row.ID] {
			names, l.Clients = append(names, row.ID), append(l.Clients, evidence.Client{ID: row.ID})
		}
	}
	if len(names) > 0 {
		l.cut("The subscriptions of %s were not read: only %s clients are, and a proxy must pass an escaped / on unchanged.", show.List(names, 3), show.Count(hiveMaxClients))
	}
	return l, nil
}

func hiveRead(ctx context.Context, c *apiClient, l *apiListing, id string) error {
	path := "/mqtt/clients/" + url.PathEscape(id)
	var reply struct{ Client hiveClient }
	if err := c.get(ctx, path, &reply); err != nil {
		return err
	}
	subs, err := hiveRows[hiveSubscription](ctx, c, path+"/subscriptions", "")
	if err != nil {
		return err
	}
	row := reply.Client
	client := evidence.Client{
		ID: id, Address: row.Connection.SourceIP, User: row.Connection.Username, Protocol: hiveProtocols[row.Connection.MQTTVersion],
		Connected: row.Connected, Queued: row.MessageQueueSize,
	}
	if client.Online() {
		client.Since = row.ConnectedAt.value
	}
	if row.SessionExpiryInterval != nil {
		client.Persistent = new(*row.SessionExpiryInterval > 0)
	}
	l.Clients = append(l.Clients, client)
	for _, s := range subs {
		if s.TopicFilter != "" {
			l.Subscriptions = append(l.Subscriptions, evidence.Subscription{
				Client: id, Filter: s.TopicFilter, QoS: hiveQoS[s.QoS],
				Options: &model.Options{NoLocal: s.NoLocal, RetainAsPublished: s.RetainAsPublished, RetainHandling: hiveRetainHandling[s.RetainHandling]},
			})
		}
	}
	return nil
}
