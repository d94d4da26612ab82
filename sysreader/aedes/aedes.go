// Package aedes reads the events that Aedes publishes on $SYS.
package aedes

import (
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const pastAdvice = "Listen until the clients have reconnected: Aedes announces only what happens during the audit."

var identity = broker.Identity{
	Name: "aedes",
	Advice: model.Advice{
		Subscriptions: pastAdvice,
		Clients:       pastAdvice,
		Refusals: "Aedes does not announce a refusal that closes the connection. " +
			"Capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "Make the application's `authorizeSubscribe` handler pass <filter:string> for the user <login:string>.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:     identity,
	IgnoresShare: true,
	Topics:       newTopicReader,
}
