// Package nanomq reads NanoMQ's $SYS events, log and HTTP API.
package nanomq

import (
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Enable `http_server` in nanomq.conf, and pass it with --api http://HOST:8081 and its user name and password."

var identity = broker.Identity{
	Name:                "nanomq",
	ChecksOnlySubscribe: true,
	Advice: model.Advice{
		Subscriptions: apiAdvice,
		Clients:       apiAdvice,
		Refusals: "Capture the clients' connects with --sniff IFACE or --pcap FILE. " +
			"Pass NanoMQ's log, at level `warn` or lower, with --log FILE; up to 0.25.3 it names neither client nor filter.",
		Access: "In the ACL rules, add this above the one that denies it.\n" +
			"{\"permit\": \"allow\", \"username\": <login:string>, \"action\": \"subscribe\", \"topics\": [<filter:string>]}",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity: identity,
	Topics:   newTopicReader,
	Log:      newLogReader,
	API: &adminapi.API{
		Root:      "/api/v4",
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "NanoMQ takes the user name and password under `http_server`, or a JWT as the password alone.",
	},
}
