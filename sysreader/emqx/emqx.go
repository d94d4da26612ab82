// Package emqx reads EMQX's $SYS events, log and REST API.
package emqx

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Pass the REST API with --api http://HOST:18083 and an API key that has the `viewer` role."

var identity = broker.Identity{
	Name:                "emqx",
	ChecksOnlySubscribe: true,
	LimitsInFlight:      true,
	Advice: model.Advice{
		Subscriptions: apiAdvice + " To see subscriptions as they are made, " +
			"set `sys_topics.sys_event_messages.client_subscribed` and `client_unsubscribed` to true.",
		Clients: apiAdvice,
		Refusals: "Pass emqx.log with --log FILE, which names one denial a minute. " +
			"Capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "In acl.conf (Access Control, Authorization, File), add this above the rule that denies it: " +
			"`{allow, {username, <login:string>}, subscribe, [{eq, <path:string>}]}.`",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:    identity,
	QueuePrefix: true,
	Topics:      newTopicReader,
	Log:         broker.RefusalLog{Product: &identity, Split: splitLine, Find: findRefusal}.Reader,
	API: &adminapi.API{
		Root:      "/api/v5",
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "EMQX takes an API key as the user name and its secret as the password, not a dashboard login.",
	},
}

// subscriptionOptions is a subscription's options, in the API and in events.
type subscriptionOptions struct {
	QoS *int `json:"qos"`
	NL  int  `json:"nl"`
	RAP int  `json:"rap"`
	RH  *int `json:"rh"`
}

func (o subscriptionOptions) subscription(client, filter string) evidence.Subscription {
	sub := evidence.Subscription{Client: client, Filter: filter, QoS: broker.GrantedQoS(o.QoS)}
	if o.RH != nil {
		sub.Options = &model.Options{NoLocal: o.NL != 0, RetainAsPublished: o.RAP != 0, RetainHandling: o.RH}
	}
	return sub
}
