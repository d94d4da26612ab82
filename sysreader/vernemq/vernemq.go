// Package vernemq reads VerneMQ's $SYS totals, log and HTTP API.
package vernemq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Create a key with `vmq-admin api-key create`, put it in MQTTAUDIT_API_PASSWORD, and pass --api http://HOST:8888."

var identity = broker.Identity{
	Name: "vernemq",
	Advice: model.Advice{
		Subscriptions: apiAdvice,
		Clients:       apiAdvice,
		Refusals:      "Pass VerneMQ's console.log with --log FILE, which names the client but not the filter, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access:        "At the end of vmq.acl, add the lines `user <login:bare>` and `topic read <filter:bare>`. One denied filter fails every filter in its SUBSCRIBE.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity: identity,
	Topics:   newTopicReader,
	Log:      broker.RefusalLog{Product: &identity, Split: splitLine, Find: findRefusal}.Reader,
	// A key can run any admin command by GET, so these paths are fixed.
	API: &adminapi.API{
		Root:      "/api/v1",
		KeyAsUser: true,
		Recognise: recognise,
		NewLister: adminapi.Stateless(list),
		Login:     "VerneMQ takes an API key as the password, with no user name.",
	},
}

// newTopicReader reads $SYS/NODE/, which has only totals.
func newTopicReader(s *broker.Listener) func(broker.Message) bool {
	countRefusals := s.RefusalCounter()
	return func(m broker.Message) bool {
		rest, ok := strings.CutPrefix(m.Topic, "$SYS/")
		node, name, _ := strings.Cut(rest, "/")
		if ok && strings.Contains(node, "@") && (name == "mqtt/subscribe/error" || name == "mqtt/subscribe/auth/error") {
			identity.Identify(s.Store, "")
			countRefusals(m)
		}
		return false
	}
}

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
