// Package rabbitmq reads RabbitMQ's log and management API.
package rabbitmq

import (
	"regexp"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Pass the management API with --api http://HOST:15672, as a user that has the `monitoring` tag and a permission entry on each virtual host."

var identity = broker.Identity{
	Name: "rabbitmq",
	Advice: model.Advice{
		Subscriptions: apiAdvice,
		Clients:       apiAdvice,
		Refusals:      "Pass RabbitMQ's log with --log FILE for denied filters, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "Add `|<filter:amqp-pattern>` to the read pattern that `rabbitmqctl list_user_topic_permissions <login:shell>` shows for amq.topic. " +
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
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "RabbitMQ takes a user that has the `monitoring` tag.",
	},
}

var splitLine = broker.SplitAfter(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+(?:[+-]\d\d:\d\d|Z)) \[[a-z]+\] <[\d.]+> ?`, "2006-01-02 15:04:05Z07:00")

var refusalLine = regexp.MustCompile(`^Failed to add binding between .* and queue '(.*)' in vhost '.*' for topic filter (.*): access_refused`)

func findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	m := refusalLine.FindStringSubmatch(text)
	if m == nil {
		return evidence.SubscribeRefusal{}
	}
	client, _ := queueOwner(m[1])
	return evidence.SubscribeRefusal{Client: client, Filter: m[2]}
}

// queueOwner reads the name mqtt-subscription-IDqosN. Any other queue has no ID.
func queueOwner(queue string) (id string, qos int) {
	if rest, ok := strings.CutPrefix(queue, "mqtt-subscription-"); ok {
		for qos, suffix := range []string{"qos0", "qos1"} {
			if id, ok := strings.CutSuffix(rest, suffix); ok {
				return id, qos
			}
		}
	}
	return "", 0
}

var (
	keyToFilter = strings.NewReplacer(".", "/", "*", "+")
	// With mqtt.sparkplug on, the dot in the namespace is kept as three underscores.
	sparkplugNamespace = regexp.MustCompile(`^(sp[AB]v\d+)___(\d+/)`)
)

// filterOf translates a routing key. A dot in the filter is lost for good,
// and the broker treats it as a slash too.
func filterOf(key string) string {
	filter := keyToFilter.Replace(key)
	if strings.HasPrefix(filter, "sp") {
		return sparkplugNamespace.ReplaceAllString(filter, "$1.$2")
	}
	return filter
}
