// Package nanomq reads NanoMQ's $SYS events, log and HTTP API.
package nanomq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Enable `http_server` in nanomq.conf, and pass it with --api http://HOST:8081 and its user name and password."

var identity = broker.Identity{
	Name: "nanomq",
	Advice: model.Advice{
		Subscriptions: apiAdvice,
		Clients:       apiAdvice,
		Refusals:      "Pass NanoMQ's log, at level `warn` or lower, with --log FILE, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "In the ACL rules, add this above the one that denies it: " +
			"`{\"permit\": \"allow\", \"username\": <login:string>, \"action\": \"subscribe\", \"topics\": [<filter:string>]}`.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity: identity,
	Topics:   newTopicReader,
	Log:      broker.RefusalLog{Product: &identity, Split: splitLine, Find: findRefusal}.Reader,
	API: &adminapi.API{
		Root:      "/api/v4",
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "NanoMQ takes the user name and password under `http_server`, or a JWT as the password alone.",
	},
}

var splitLine = broker.SplitAfter(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) \[\d+\] (?:\x1b\[\d+m)?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)`, time.DateTime)

var refusalLine = regexp.MustCompile(`acl deny subscribe clientid \[(.*?)\] username \[(.*?)\] topic \[(.*)\]`)

func findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	if m := refusalLine.FindStringSubmatch(text); m != nil {
		return evidence.SubscribeRefusal{Client: m[1], Filter: m[3], User: strings.TrimPrefix(m[2], "(null)")}
	}
	return evidence.SubscribeRefusal{}
}

// clientRow is a client, in the API and in events.
type clientRow struct {
	ID     string `json:"client_id"`
	User   string `json:"username"`
	IP     string `json:"IPv4"`
	Level  int    `json:"proto_ver"`
	Clean  any    `json:"clean_start"` // a number in events
	State  string `json:"conn_state"`
	Status string `json:"status"`
	Code   string `json:"return_code"`
}

func (n *clientRow) clean() bool { return n.Clean == true || n.Clean == 1.0 }

func (n *clientRow) client() evidence.Client {
	c := evidence.Client{ID: n.ID, User: n.User, Address: n.IP, Protocol: broker.ProtocolOfLevel(n.Level)}
	if n.Clean != nil && c.Protocol != "5" { // in MQTT 5 the expiry decides, and it is not given
		c.Persistent = new(!n.clean())
	}
	return c
}

// newTopicReader reads connects and disconnects, which moved to client_status in 0.24.1.
func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	return func(m broker.Message) bool {
		name, ok := strings.CutPrefix(m.Topic, "$SYS/brokers/")
		if !ok || name != "connected" && name != "disconnected" && !strings.HasPrefix(name, "client_status/") {
			return false
		}
		var e clientRow
		if !m.DecodeEvent(&e) || e.ID == "" {
			return true
		}
		identity.Identify(s.Store, "")
		switch {
		case name == "disconnected" || e.Status == "offline":
			s.Source.Disconnected(m.At, e.ID)
		case strings.Trim(e.Code, "0") != "": // the connect was refused
		case name == "connected" || e.Status == "online":
			s.Source.Connected(m.At, e.client(), e.clean())
		}
		return true
	}
}
