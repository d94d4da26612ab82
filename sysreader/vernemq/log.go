package vernemq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

var (
	splitStamp = broker.SplitAfter(`(\d{4}-\d\d-\d\d[T ]\S+) \[[a-z]+\] `, time.RFC3339, time.DateTime)
	// The client is an Erlang term: {Mountpoint,<<"ID">>}.
	refusalLine = regexp.MustCompile(`can't authorize SUBSCRIBE from v\d client \{.*?,\s*<<"(.*)"(?:/utf8)?>>\} from `)
)

// splitLine goes by the module names, as other Erlang brokers start their lines alike.
func splitLine(line string) (time.Time, string, bool) {
	if !strings.Contains(line, "vmq_") && !strings.Contains(line, "can't authorize SUBSCRIBE") {
		return time.Time{}, "", false
	}
	return splitStamp(line)
}

func findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	if m := refusalLine.FindStringSubmatch(text); m != nil {
		return evidence.SubscribeRefusal{Client: m[1], Filter: model.FilterNotLogged}
	}
	return evidence.SubscribeRefusal{}
}
