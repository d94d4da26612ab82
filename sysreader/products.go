// Package sysreader reads what a broker says about its clients: on $SYS, in its
// log, in its saved state and through its admin API. Each product has a package
// below this one, and a line in the table here.
package sysreader

import (
	"slices"

	"mqttaudit/sysreader/activemq"
	"mqttaudit/sysreader/aedes"
	"mqttaudit/sysreader/awsiot"
	"mqttaudit/sysreader/broker"
	"mqttaudit/sysreader/connstate"
	"mqttaudit/sysreader/emqx"
	"mqttaudit/sysreader/eventgrid"
	"mqttaudit/sysreader/flashmq"
	"mqttaudit/sysreader/hivemq"
	"mqttaudit/sysreader/mosquitto"
	"mqttaudit/sysreader/nanomq"
	"mqttaudit/sysreader/nats"
	"mqttaudit/sysreader/rabbitmq"
	"mqttaudit/sysreader/vernemq"
)

// products is in the order in which they are offered a message, a log line or an API's address.
var products = []*broker.Product{
	activemq.Product,
	aedes.Product,
	awsiot.Product,
	connstate.Product,
	emqx.Product,
	eventgrid.Product,
	flashmq.Product,
	mosquitto.Product,
	nanomq.Product,
	nats.Product,
	rabbitmq.Product,
	vernemq.Product,
	hivemq.Product, // after VerneMQ, which has the same root and logs an unknown path below it as an error
	emqx.Version4,  // only so that it is named as unsupported
}

// IgnoresShare reports whether a product grants a shared subscription and delivers nothing.
func IgnoresShare(name string) bool {
	return slices.ContainsFunc(products, func(p *broker.Product) bool { return p.Name == name && p.IgnoresShare })
}

// LacksQueuePrefix reports whether a product is known, and knows neither $queue/ nor $exclusive/.
func LacksQueuePrefix(name string) bool {
	return name != "" && slices.ContainsFunc(products, func(p *broker.Product) bool { return p.Name == name && !p.QueuePrefix })
}
