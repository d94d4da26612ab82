package sysreader

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

type rabbitConnection struct {
	Properties loose[struct {
		ID string `json:"client_id"`
	}] `json:"client_properties"`
	Protocol    loose[string] `json:"protocol"`
	User        string        `json:"user"`
	Host        loose[string] `json:"peer_host"`
	Port        loose[int]    `json:"peer_port"`
	ConnectedAt loose[int64]  `json:"connected_at"`
}

type rabbitQueue struct {
	Name      string
	Exclusive *bool
	// A clean QoS 0 subscriber's queue has neither, and nor has a new one.
	Consumers, Messages loose[*int64]
}

type rabbitBinding struct {
	Source, Destination string
	Key                 string `json:"routing_key"`
	Arguments           loose[struct {
		Options *struct {
			NoLocal           bool `json:"no-local"`
			RetainAsPublished bool `json:"retain-as-published"`
			RetainHandling    *int `json:"retain-handling"`
		} `json:"x-mqtt-subscription-opts"`
	}]
}

type rabbitPage[Row any] struct {
	Items []Row
	Pages int `json:"page_count"`
}

func rabbitRecognise(ctx context.Context, c *apiClient) (string, error) {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	err := c.get(ctx, "/overview", &overview)
	if err == nil && overview.Version == "" {
		err = errNotAPI
	}
	return overview.Version, err
}

func rabbitRows[Row any](ctx context.Context, c *apiClient, path string) ([]Row, error) {
	page := func(n int) string { return fmt.Sprintf("%s&page=%d&page_size=500", path, n) }
	return getPages(ctx, c, page(1), func(p *rabbitPage[Row], pages, _ int) ([]Row, string) {
		if pages < p.Pages {
			return p.Items, page(pages + 1)
		}
		return p.Items, ""
	})
}

func rabbitList(ctx context.Context, c *apiClient) (*apiListing, error) {
	l := &apiListing{}
	var me struct{ Tags any } // a list, or in old versions one string
	if err := c.get(ctx, "/whoami", &me); err != nil {
		return nil, err
	}
	tags := strings.FieldsFunc(fmt.Sprint(me.Tags), func(r rune) bool { return strings.ContainsRune("[], ", r) })
	if !slices.Contains(tags, "monitoring") && !slices.Contains(tags, "administrator") {
		l.blind("Other users' connections and virtual hosts are hidden from this login: `rabbitmqctl set_user_tags USER monitoring`.")
	}
	if err := rabbitSubscriptions(ctx, c, l); err != nil {
		return nil, err
	}
	queues, err := rabbitRows[rabbitQueue](ctx, c, "/queues?name=mqtt-subscription-&columns=name,exclusive,consumers,messages")
	if err != nil {
		return nil, err
	}
	connections, err := rabbitRows[rabbitConnection](ctx, c, "/connections?columns=client_properties.client_id,protocol,user,peer_host,peer_port,connected_at")
	if err != nil {
		return nil, err
	}
	l.Clients = rabbitClients(queues, connections)
	return l, nil
}

// rabbitSubscriptions asks for each virtual host by name: the list for all of
// them silently leaves out those that the login may not read.
func rabbitSubscriptions(ctx context.Context, c *apiClient, l *apiListing) error {
	vhosts, err := getArray[struct{ Name string }](ctx, c, "/vhosts?columns=name")
	if err != nil {
		return err
	}
	var hidden []string
	for _, vhost := range vhosts {
		bindings, err := getArray[rabbitBinding](ctx, c, "/bindings/"+url.PathEscape(vhost.Name))
		if refusedLogin(err) {
			hidden = append(hidden, vhost.Name)
		} else if err != nil {
			return err
		}
		for _, b := range bindings {
			// Every queue is also bound to the nameless exchange.
			if id, qos := rabbitQueueOwner(b.Destination); id != "" && b.Source != "" && b.Key != "" {
				l.Subscriptions = append(l.Subscriptions, evidence.Subscription{
					Client: id, Filter: rabbitFilter(b.Key), QoS: &qos, Options: (*model.Options)(b.Arguments.value.Options),
				})
			}
		}
	}
	const mend = "`rabbitmqctl set_permissions -p VHOST USER '^$' '^$' '^$'`"
	if len(hidden) > 0 {
		l.blind("Subscriptions in the virtual hosts %s are hidden from this login: %s.", show.List(hidden, 5), mend)
	} else if len(vhosts) == 0 {
		l.blind("This login sees no virtual host: %s.", mend)
	}
	return nil
}

// rabbitClients starts from the queues, because a connection is listed seconds
// late and a stored session has none.
func rabbitClients(queues []rabbitQueue, connections []rabbitConnection) (clients []evidence.Client) {
	index := map[string]int{}
	client := func(id, address string) *evidence.Client {
		c := evidence.Client{ID: id, Address: address}
		if _, ok := index[c.Name()]; !ok {
			index[c.Name()], clients = len(clients), append(clients, c)
		}
		return &clients[index[c.Name()]]
	}
	for _, q := range queues {
		id, _ := rabbitQueueOwner(q.Name)
		if id == "" {
			continue
		}
		c := client(id, "")
		if q.Exclusive != nil {
			c.Persistent = new(!*q.Exclusive)
		}
		if consumers := q.Consumers.value; q.Exclusive != nil && *q.Exclusive {
			c.Connected = new(true)
		} else if consumers != nil && !c.Online() {
			c.Connected = new(*consumers > 0)
		}
		if n := q.Messages.value; n != nil && c.Queued != nil {
			*c.Queued += *n
		} else if n != nil {
			c.Queued = n
		}
	}
	for _, row := range connections {
		_, version, isMQTT := strings.Cut(row.Protocol.value, "MQTT ")
		id, address := row.Properties.value.ID, peerAddress(row.Host.value, row.Port.value)
		if isMQTT && id+address != "" {
			c := client(id, address)
			c.Address, c.User, c.Connected, c.Since = address, row.User, new(true), fromMillis(row.ConnectedAt.value)
			c.Protocol = strings.TrimSuffix(strings.ReplaceAll(version, "-", "."), ".0")
		}
	}
	return clients
}
