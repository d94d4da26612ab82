// Package rabbitmq reads RabbitMQ's log and management API.
package rabbitmq

import (
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Pass the management API with --api http://HOST:15672, " +
	"as a user that has the `monitoring` tag and a permission entry on each virtual host."

var identity = broker.Identity{
	Name:                "rabbitmq",
	ChecksOnlySubscribe: true,
	Advice: model.Advice{
		Subscriptions: apiAdvice,
		Clients:       apiAdvice,
		Refusals:      "Pass RabbitMQ's log with --log FILE for denied filters. Capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "Add `|<filter:amqp-pattern>` to the read pattern that `rabbitmqctl list_user_topic_permissions <login:shell>` shows " +
			"for amq.topic. " +
			"`set_topic_permissions` replaces both patterns, so repeat the write pattern as it is. " +
			"The user also needs read on `amq.topic`, and configure, write and read on its `mqtt-subscription-` queues.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:     identity,
	IgnoresShare: true,
	Log:          broker.RefusalLog{Product: &identity, Split: splitLine, Find: findRefusal}.Reader,
	API: &adminapi.API{
		Root:      "/api",
		Realm:     "RabbitMQ Management",
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "RabbitMQ takes a user that has the `monitoring` tag.",
	},
}
