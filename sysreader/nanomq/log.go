package nanomq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

var splitLine = broker.SplitAfter(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) \[\d+\] (?:\x1b\[\d+m)?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)`, time.DateTime)

var refusalLine = regexp.MustCompile(`acl deny subscribe clientid \[(.*?)\] username \[(.*?)\] topic \[(.*)\]`)

func findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	if m := refusalLine.FindStringSubmatch(text); m != nil {
		return evidence.SubscribeRefusal{Client: m[1], Filter: m[3], User: strings.TrimPrefix(m[2], "(null)")}
	}
	return evidence.SubscribeRefusal{}
}
