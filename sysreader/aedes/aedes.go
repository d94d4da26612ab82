// Package aedes reads the events that Aedes publishes on $SYS.
package aedes

import (
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const pastAdvice = "Aedes announces only what happens during the audit, and has no listing. " +
	"Listen until the clients have reconnected. Or capture its port with --sniff IFACE or --pcap FILE."

var identity = broker.Identity{
	Name: "aedes",
	Advice: model.Advice{
		Subscriptions: pastAdvice,
		Clients:       pastAdvice,
		Refusals: "Aedes announces a refusal as it happens, unless it closes the connection. " +
			"For the rest, capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "Make the application's `authorizeSubscribe` handler pass <filter:string> for the user <login:string>.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:     identity,
	IgnoresShare: true,
	Topics:       newTopicReader,
}
