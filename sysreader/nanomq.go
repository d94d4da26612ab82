package sysreader

import (
	"context"
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const nanoPassAPI = "Enable `http_server` in nanomq.conf, and pass it with --api http://HOST:8081 and its user name and password."

var nanoMQ = &product{
	name: "nanomq",
	advice: model.Advice{
		Subscriptions: nanoPassAPI,
		Clients:       nanoPassAPI,
		Refusals:      "Pass NanoMQ's log, at level `warn` or lower, with --log FILE, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "In the ACL rules, add this above the one that denies it: " +
			"`{\"permit\": \"allow\", \"username\": <login:string>, \"action\": \"subscribe\", \"topics\": [<filter:string>]}`.",
	},
}

func init() {
	nanoMQ.topics = nanoTopics
	nanoMQ.log = denialLog{
		cutStamp(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) \[\d+\] (?:\x1b\[\d+m)?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)`, time.DateTime),
		nanoDenial,
	}.reader(nanoMQ)
	nanoMQ.api = &adminAPI{
		root: "/api/v4", recognise: nanoRecognise, lister: stateless(nanoList),
		login: "NanoMQ takes the user name and password under `http_server`, or a JWT as the password alone.",
	}
	register(nanoMQ)
}

var nanoDenied = regexp.MustCompile(`acl deny subscribe clientid \[(.*?)\] username \[(.*?)\] topic \[(.*)\]`)

func nanoDenial(_ *evidence.Source, text string) (client, filter, login string) {
	if m := nanoDenied.FindStringSubmatch(text); m != nil {
		return m[1], m[3], strings.TrimPrefix(m[2], "(null)")
	}
	return "", "", ""
}

// nanoClient is a client, in the API and in events.
type nanoClient struct {
	ID     string `json:"client_id"`
	User   string `json:"username"`
	IP     string `json:"IPv4"`
	Level  int    `json:"proto_ver"`
	Clean  any    `json:"clean_start"` // a number in events
	State  string `json:"conn_state"`
	Status string `json:"status"`
	Code   string `json:"return_code"`
}

func (n *nanoClient) clean() bool { return n.Clean == true || n.Clean == 1.0 }

func (n *nanoClient) client() evidence.Client {
	c := evidence.Client{ID: n.ID, User: n.User, Address: n.IP, Protocol: protocolOfLevel(n.Level)}
	if n.Clean != nil && c.Protocol != "5" { // in MQTT 5 the expiry decides, and it is not given
		c.Persistent = new(!n.clean())
	}
	return c
}

// nanoTopics reads connects and disconnects, which moved to client_status in 0.24.1.
func nanoTopics(s *Sys) func(message) bool {
	return func(m message) bool {
		name, ok := strings.CutPrefix(m.topic, "$SYS/brokers/")
		if !ok || name != "connected" && name != "disconnected" && !strings.HasPrefix(name, "client_status/") {
			return false
		}
		var e nanoClient
		if !m.event(&e) || e.ID == "" {
			return true
		}
		nanoMQ.identify(s.store, "")
		switch {
		case name == "disconnected" || e.Status == "offline":
			s.source.Disconnected(m.at, e.ID)
		case strings.Trim(e.Code, "0") != "": // the connect was refused
		case name == "connected" || e.Status == "online":
			s.source.Connected(m.at, e.client(), e.clean())
		}
		return true
	}
}

type nanoReply[Row any] struct {
	Code int
	Data []Row
}

func nanoRows[Row any](ctx context.Context, c *apiClient, path string) ([]Row, error) {
	return getRows(ctx, c, path, func(r *nanoReply[Row]) []Row {
		if r.Code != 0 {
			return nil
		}
		return r.Data
	})
}

// nanoRecognise goes by the description, because EMQX 4 has the same paths.
func nanoRecognise(ctx context.Context, c *apiClient) (string, error) {
	brokers, err := nanoRows[struct{ Sysdescr, Version string }](ctx, c, "/brokers")
	if err != nil {
		return "", err
	}
	if len(brokers) == 0 || !strings.Contains(brokers[0].Sysdescr, "NanoMQ") {
		return "", errNotAPI
	}
	return brokers[0].Version, nil
}

// nanoUnnamed holds the subscriptions whose client the broker no longer names.
const nanoUnnamed = "unnamed session"

func nanoList(ctx context.Context, c *apiClient) (*apiListing, error) {
	clients, err := nanoRows[nanoClient](ctx, c, "/clients")
	if err != nil {
		return nil, err
	}
	subs, err := nanoRows[struct {
		ClientID, Topic string
		QoS             *int
	}](ctx, c, "/subscriptions")
	if err != nil {
		return nil, err
	}
	l := &apiListing{}
	for _, row := range clients {
		client := row.client()
		if row.State != "" {
			client.Connected = new(row.State == "connected")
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
			row.ClientID, l.Clients = nanoUnnamed, append(l.Clients, evidence.Client{Address: nanoUnnamed})
		}
		l.Subscriptions = append(l.Subscriptions, evidence.Subscription{Client: row.ClientID, Filter: row.Topic, QoS: grantedQoS(row.QoS)})
	}
	return l, nil
}
