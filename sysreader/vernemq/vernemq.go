// Package vernemq reads VerneMQ's $SYS totals, log and HTTP API.
package vernemq

import (
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Create a key with `vmq-admin api-key create`, put it in MQTTAUDIT_API_PASSWORD, and pass --api http://127.0.0.1:8888 " +
	"on the broker's own machine."

var identity = broker.Identity{
	Name:                "vernemq",
	ChecksOnlySubscribe: true,
	Advice: model.Advice{
		Subscriptions: apiAdvice,
		Clients:       apiAdvice,
		Refusals: "Pass VerneMQ's console.log with --log FILE, which from 2.1.2 on names the client but not the filter. " +
			"Capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "One denied filter fails every filter in its SUBSCRIBE. Add this at the end of vmq.acl.\nuser <login:bare>\ntopic read <filter:bare>",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity: identity,
	Topics:   newTopicReader,
	Log:      broker.RefusalLog{Product: &identity, Split: splitLine, Find: findRefusal}.Reader,
	// A key can run any admin command by GET, so these paths are fixed.
	API: &adminapi.API{
		Root:      "/api/v1",
		Realm:     "VerneMQ",
		KeyAsUser: true,
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "VerneMQ takes an API key as the password, with no user name.",
	},
}
