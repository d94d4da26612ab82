package sysreader

import (
	"regexp"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const rabbitPassAPI = "Pass the management API with --api http://HOST:15672, as a user that has the `monitoring` tag and a permission entry on each virtual host."

var rabbitMQ = &product{
	name:         "rabbitmq",
	ignoresShare: true,
	advice: model.Advice{
		Subscriptions: rabbitPassAPI,
		Clients:       rabbitPassAPI,
		Refusals:      "Pass RabbitMQ's log with --log FILE for denied filters, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "Add `|<filter:amqp-pattern>` to the read pattern that `rabbitmqctl list_user_topic_permissions <login:shell>` shows for amq.topic. " +
			"`set_topic_permissions` replaces both patterns, so repeat the write pattern as it is. " +
			"The user also needs read on `amq.topic`, and configure, write and read on its `mqtt-subscription-` queues.",
	},
}

func init() {
	rabbitMQ.log = denialLog{
		cutStamp(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+(?:[+-]\d\d:\d\d|Z)) \[[a-z]+\] <[\d.]+> ?`, "2006-01-02 15:04:05Z07:00"),
		rabbitDenial,
	}.reader(rabbitMQ)
	rabbitMQ.api = &adminAPI{
		root: "/api", recognise: rabbitRecognise, lister: stateless(rabbitList),
		login: "RabbitMQ takes a user that has the `monitoring` tag.",
	}
	register(rabbitMQ)
}

var rabbitDenied = regexp.MustCompile(`^Failed to add binding between .* and queue '(.*)' in vhost '.*' for topic filter (.*): access_refused`)

func rabbitDenial(_ *evidence.Source, text string) (client, filter, login string) {
	m := rabbitDenied.FindStringSubmatch(text)
	if m == nil {
		return "", "", ""
	}
	client, _ = rabbitQueueOwner(m[1])
	return client, m[2], ""
}

// rabbitQueueOwner reads the name mqtt-subscription-IDqosN. Any other queue has no ID.
func rabbitQueueOwner(queue string) (id string, qos int) {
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
	rabbitLevels = strings.NewReplacer(".", "/", "*", "+")
	// With mqtt.sparkplug on, the dot in the namespace is kept as three underscores.
	rabbitSparkplug = regexp.MustCompile(`^(sp[AB]v\d+)___(\d+/)`)
)

// rabbitFilter translates a routing key. A dot in the filter is lost for good,
// and the broker treats it as a slash too.
func rabbitFilter(key string) string {
	filter := rabbitLevels.Replace(key)
	if strings.HasPrefix(filter, "sp") {
		return rabbitSparkplug.ReplaceAllString(filter, "$1.$2")
	}
	return filter
}
