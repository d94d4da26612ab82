package rabbitmq

import (
	"regexp"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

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
