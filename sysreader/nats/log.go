package nats

import (
	"regexp"
	"strconv"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

var splitLine = broker.SplitAfter(`(?:\[\d+\] )?(?:(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d+) )?\[(?:INF|WRN|ERR|FTL|DBG|TRC)\] `, "2006/01/02 15:04:05")

// refusalLine matches MQTT connections only, which have a mid and not a cid.
var refusalLine = regexp.MustCompile(`^\S+ - mid(?:_ws)?:\d+ - ("(?:[^"\\]|\\.)*") - .*Subscription Violation.*, SID (.+)$`)

func findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	if !strings.Contains(text, "Subscription Violation") {
		return evidence.SubscribeRefusal{}
	}
	m := refusalLine.FindStringSubmatch(text)
	if m == nil || isInternal(m[2]) {
		return evidence.SubscribeRefusal{}
	}
	client, _ := strconv.Unquote(m[1])
	if parent, ok := strings.CutSuffix(m[2], parentSuffix); ok {
		return evidence.SubscribeRefusal{Client: client, Filter: filterOf(parent + ".>")}
	}
	return evidence.SubscribeRefusal{Client: client, Filter: filterOf(m[2])}
}
