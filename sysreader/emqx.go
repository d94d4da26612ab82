package sysreader

import (
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const emqxPassAPI = "Pass the REST API with --api http://HOST:18083 and an API key that has the `viewer` role."

var emqx = &product{
	name:           "emqx",
	limitsInFlight: true,
	queuePrefix:    true,
	advice: model.Advice{
		Subscriptions: emqxPassAPI + " To see subscriptions as they are made, set `sys_topics.sys_event_messages.client_subscribed` and `client_unsubscribed` to true.",
		Clients:       emqxPassAPI,
		Refusals:      "Pass emqx.log with --log FILE, which names one denial a minute, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "In acl.conf (Access Control, Authorization, File), add this above the rule that denies it: " +
			"`{allow, {username, <login:string>}, subscribe, [{eq, <path:string>}]}.`",
	},
}

func init() {
	emqx.topics, emqx.log = emqxTopics, denialLog{emqxCut, emqxDenial}.reader(emqx)
	emqx.api = &adminAPI{
		root: "/api/v5", recognise: emqxRecognise, lister: stateless(emqxList),
		login: "EMQX takes an API key as the user name and its secret as the password, not a dashboard login.",
	}
	register(emqx)
}

// emqxOptions is a subscription's options, in the API and in events.
type emqxOptions struct {
	QoS *int `json:"qos"`
	NL  int  `json:"nl"`
	RAP int  `json:"rap"`
	RH  *int `json:"rh"`
}

func (o emqxOptions) subscription(client, filter string) evidence.Subscription {
	sub := evidence.Subscription{Client: client, Filter: filter, QoS: grantedQoS(o.QoS)}
	if o.RH != nil {
		sub.Options = &model.Options{NoLocal: o.NL != 0, RetainAsPublished: o.RAP != 0, RetainHandling: o.RH}
	}
	return sub
}

// emqxTopics reads $SYS/brokers/NODE/.
func emqxTopics(s *Sys) func(message) bool {
	countRefusals := s.refusalCounters()
	return func(m message) bool {
		rest, ok := strings.CutPrefix(m.topic, "$SYS/brokers/")
		node, name, _ := strings.Cut(rest, "/")
		switch {
		case !ok || !strings.Contains(node, "@"): // an Erlang node's name; NanoMQ uses this branch too
		case name == "version":
			emqx.identify(s.store, m.payload[:min(len(m.payload), 40)])
		case name == "metrics/packets/subscribe/error":
			countRefusals(m)
		case strings.HasPrefix(name, "clients/"):
			emqxEvent(s, name[strings.LastIndexByte(name, '/')+1:], m)
			return true
		}
		return false
	}
}

// emqxEvent takes the client ID from the payload, because the topic has it unescaped.
func emqxEvent(s *Sys, kind string, m message) {
	var e struct {
		ID      string        `json:"clientid"`
		User    loose[string] `json:"username"`
		IP      string        `json:"ipaddress"`
		Level   loose[int]    `json:"proto_ver"`
		Clean   bool          `json:"clean_start"`
		Expiry  *int64        `json:"expiry_interval"`
		Reason  loose[string] `json:"reason"`
		Topic   string        `json:"topic"`
		Options emqxOptions   `json:"subopts"`
	}
	if !m.event(&e) || e.ID == "" {
		return
	}
	emqx.identify(s.store, "")
	switch {
	case kind == "connected":
		c := evidence.Client{ID: e.ID, Address: e.IP, User: e.User.value, Protocol: protocolOfLevel(e.Level.value)}
		if e.Expiry != nil {
			c.Persistent = new(*e.Expiry > 0)
		}
		s.source.Connected(m.at, c, e.Clean)
	// The end of a replaced connection may be announced after its successor's start.
	case kind == "disconnected" && e.Reason.value != "takenover" && e.Reason.value != "discarded":
		s.source.Disconnected(m.at, e.ID)
	case kind == "subscribed" && e.Topic != "":
		s.source.Subscribed(m.at, e.Options.subscription(e.ID, e.Topic))
	case kind == "unsubscribed" && e.Topic != "":
		s.source.Unsubscribed(m.at, e.ID, e.Topic)
	}
}
