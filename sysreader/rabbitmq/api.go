package rabbitmq

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

type connectionRow struct {
	Properties broker.Lenient[struct {
		ID string `json:"client_id"`
	}] `json:"client_properties"`
	Protocol    broker.Lenient[string] `json:"protocol"`
	User        string                 `json:"user"`
	Host        broker.Lenient[string] `json:"peer_host"`
	Port        broker.Lenient[int]    `json:"peer_port"`
	ConnectedAt broker.Lenient[int64]  `json:"connected_at"`
}

type queueRow struct {
	Name      string
	Exclusive *bool
	// A clean QoS 0 subscriber's queue has neither, and nor has a new one.
	Consumers, Messages broker.Lenient[*int64]
}

type bindingRow struct {
	Source, Destination string
	Key                 string `json:"routing_key"`
	Arguments           broker.Lenient[struct {
		Options *struct {
			NoLocal           bool `json:"no-local"`
			RetainAsPublished bool `json:"retain-as-published"`
			RetainHandling    *int `json:"retain-handling"`
		} `json:"x-mqtt-subscription-opts"`
	}]
}

type page[Row any] struct {
	Items []Row
	Pages int `json:"page_count"`
}

func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	err := c.Get(ctx, "/overview", &overview)
	if err == nil && overview.Version == "" {
		err = adminapi.ErrNotAPI
	}
	return overview.Version, err
}

func getAll[Row any](ctx context.Context, c *adminapi.Client, path string) ([]Row, error) {
	pagePath := func(n int) string { return fmt.Sprintf("%s&page=%d&page_size=500", path, n) }
	return adminapi.GetPages(ctx, c, pagePath(1), func(p *page[Row], pages, _ int) ([]Row, string) {
		if pages < p.Pages {
			return p.Items, pagePath(pages + 1)
		}
		return p.Items, ""
	})
}

func list(ctx context.Context, c *adminapi.Client) (*adminapi.Listing, error) {
	l := &adminapi.Listing{}
	var me struct{ Tags json.RawMessage } // a list, or in old versions one string
	if err := c.Get(ctx, "/whoami", &me); err != nil {
		return nil, err
	}
	tags := strings.FieldsFunc(string(me.Tags), func(r rune) bool { return strings.ContainsRune("[]\", \t\r\n", r) })
	if !slices.Contains(tags, "monitoring") && !slices.Contains(tags, "administrator") {
		l.NoteHidden("Other users' connections and virtual hosts are hidden from this login: `rabbitmqctl set_user_tags USER monitoring`.")
	}
	if err := addSubscriptions(ctx, c, l); err != nil {
		return nil, err
	}
	queues, err := getAll[queueRow](ctx, c, "/queues?name=mqtt-subscription-&columns=name,exclusive,consumers,messages")
	if err != nil {
		return nil, err
	}
	connections, err := getAll[connectionRow](ctx, c, "/connections?columns=client_properties.client_id,protocol,user,peer_host,peer_port,connected_at")
	if err != nil {
		return nil, err
	}
	l.Clients = clientsOf(queues, connections)
	return l, nil
}

// addSubscriptions asks for each virtual host by name: the list for all of
// them silently leaves out those that the login may not read.
func addSubscriptions(ctx context.Context, c *adminapi.Client, l *adminapi.Listing) error {
	vhosts, err := adminapi.GetArray[struct{ Name string }](ctx, c, "/vhosts?columns=name")
	if err != nil {
		return err
	}
	var hidden []string
	for _, vhost := range vhosts {
		bindings, err := adminapi.GetArray[bindingRow](ctx, c, "/bindings/"+url.PathEscape(vhost.Name))
		if adminapi.RefusedLogin(err) {
			hidden = append(hidden, vhost.Name)
		} else if err != nil {
			return err
		}
		for _, b := range bindings {
			// Every queue is also bound to the nameless exchange.
			if id, qos := queueOwner(b.Destination); id != "" && b.Source != "" && b.Key != "" {
				l.Subscriptions = append(l.Subscriptions, evidence.Subscription{
					Client: id, Filter: filterOf(b.Key), QoS: &qos, Options: (*model.Options)(b.Arguments.Value.Options),
				})
			}
		}
	}
	const mend = "`rabbitmqctl set_permissions -p VHOST USER '^$' '^$' '^$'`"
	if len(hidden) > 0 {
		l.NoteHidden("Subscriptions in the virtual hosts %s are hidden from this login: %s.", show.List(hidden, 5), mend)
	} else if len(vhosts) == 0 {
		l.NoteHidden("This login sees no virtual host: %s.", mend)
	}
	return nil
}

// clientsOf starts from the queues, because a connection is listed seconds
// late and a stored session has none.
func clientsOf(queues []queueRow, connections []connectionRow) (clients []evidence.Client) {
	index := map[string]int{}
	client := func(id, address string) *evidence.Client {
		c := evidence.Client{ID: id, Address: address}
		if _, ok := index[c.Name()]; !ok {
			index[c.Name()] = len(clients)
			clients = append(clients, c)
		}
		return &clients[index[c.Name()]]
	}
	for _, q := range queues {
		id, _ := queueOwner(q.Name)
		if id == "" {
			continue
		}
		c := client(id, "")
		if q.Exclusive != nil {
			c.Persistent = new(!*q.Exclusive)
		}
		if consumers := q.Consumers.Value; q.Exclusive != nil && *q.Exclusive {
			c.Connected = new(true)
		} else if consumers != nil && !c.Online() {
			c.Connected = new(*consumers > 0)
		}
		if n := q.Messages.Value; n != nil && c.Queued != nil {
			*c.Queued += *n
		} else if n != nil {
			c.Queued = n
		}
	}
	for _, row := range connections {
		_, version, isMQTT := strings.Cut(row.Protocol.Value, "MQTT ")
		id := row.Properties.Value.ID
		address := broker.PeerAddress(row.Host.Value, row.Port.Value)
		if isMQTT && id+address != "" {
			c := client(id, address)
			c.Address = address
			c.User = row.User
			c.Connected = new(true)
			c.Since = broker.FromMillis(row.ConnectedAt.Value)
			c.Protocol = strings.TrimSuffix(strings.ReplaceAll(version, "-", "."), ".0")
		}
	}
	return clients
}
