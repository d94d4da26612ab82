// Package nats reads the log and the monitoring port of a NATS server that speaks MQTT.
package nats

import (
	"crypto/sha256"
	"regexp"
	"strconv"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const apiAdvice = "Turn on the monitoring port (`http: 8222`), and pass it with --api http://HOST:8222."

var identity = broker.Identity{
	Name: "nats",
	Advice: model.Advice{
		Subscriptions: apiAdvice + " It shows neither an offline session's QoS 0 filters nor other servers' clients; a capture shows them as they connect.",
		Clients:       apiAdvice + " It knows an offline session only by a hash, until that client connects.",
		Refusals:      "Pass the server's log with --log FILE for denied filters, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access:        "Add `<filter:nats>` to the subjects that `permissions.subscribe` allows the user <login:string>. QoS 1 may need `$MQTT.sub.>` too.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:     identity,
	IgnoresShare: true,
	Log:          broker.RefusalLog{Product: &identity, Split: splitLine, Find: findRefusal}.Reader,
	API: &adminapi.API{
		Recognise: recognise,
		NewLister: func(store *evidence.Store) adminapi.Lister { return (&lister{store: store}).list },
		Login:     "NATS itself asks for no credentials on its monitoring port.",
	},
}

var splitLine = broker.SplitAfter(`(?:\[\d+\] )?(?:(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d+) )?\[(?:INF|WRN|ERR|FTL|DBG|TRC)\] `, "2006/01/02 15:04:05")

// parentSuffix ends the SID of the extra subscription by which a/# matches a.
const parentSuffix = " fwc"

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

func isInternal(subject string) bool { return strings.HasPrefix(subject, "$MQTT.") }

// filterOf translates a subject back into the filter that it was made from.
func filterOf(subject string) string {
	levels := strings.Split(subject, ".")
	for i, token := range levels {
		switch token {
		case "*":
			levels[i] = "+"
		case ">":
			levels[i] = "#"
		case "/":
			levels[i] = ""
		default:
			levels[i] = strings.ReplaceAll(token, "//", ".")
		}
	}
	return strings.Join(levels, "/")
}

// sessionHash is the name under which the server stores a client's session.
func sessionHash(id string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(id))
	hash := sum[:8]
	for i, b := range hash {
		hash[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(hash)
}
