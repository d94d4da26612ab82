package sysreader

import (
	"crypto/sha256"
	"regexp"
	"strconv"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

const natsPassAPI = "Turn on the monitoring port (`http: 8222`), and pass it with --api http://HOST:8222."

var natsServer = &product{
	name:         "nats",
	ignoresShare: true,
	advice: model.Advice{
		Subscriptions: natsPassAPI + " It shows neither an offline session's QoS 0 filters nor other servers' clients; a capture shows them as they connect.",
		Clients:       natsPassAPI + " It knows an offline session only by a hash, until that client connects.",
		Refusals:      "Pass the server's log with --log FILE for denied filters, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access:        "Add `<filter:nats>` to the subjects that `permissions.subscribe` allows the user <login:string>. QoS 1 may need `$MQTT.sub.>` too.",
	},
}

func init() {
	natsServer.log = denialLog{
		cutStamp(`(?:\[\d+\] )?(?:(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d+) )?\[(?:INF|WRN|ERR|FTL|DBG|TRC)\] `, "2006/01/02 15:04:05"),
		natsDenial,
	}.reader(natsServer)
	natsServer.api = &adminAPI{
		recognise: natsRecognise,
		lister:    func(store *evidence.Store) apiLister { return (&natsLister{store: store}).list },
		login:     "NATS itself asks for no credentials on its monitoring port.",
	}
	register(natsServer)
}

// natsParent ends the SID of the extra subscription by which a/# matches a.
const natsParent = " fwc"

// natsDenied matches MQTT connections only, which have a mid and not a cid.
var natsDenied = regexp.MustCompile(`^\S+ - mid(?:_ws)?:\d+ - ("(?:[^"\\]|\\.)*") - .*Subscription Violation.*, SID (.+)$`)

func natsDenial(_ *evidence.Source, text string) (client, filter, login string) {
	if !strings.Contains(text, "Subscription Violation") {
		return "", "", ""
	}
	m := natsDenied.FindStringSubmatch(text)
	if m == nil || natsInternal(m[2]) {
		return "", "", ""
	}
	client, _ = strconv.Unquote(m[1])
	if parent, ok := strings.CutSuffix(m[2], natsParent); ok {
		return client, natsFilter(parent + ".>"), ""
	}
	return client, natsFilter(m[2]), ""
}

func natsInternal(subject string) bool { return strings.HasPrefix(subject, "$MQTT.") }

// natsFilter translates a subject back into the filter that it was made from.
func natsFilter(subject string) string {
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

// natsHash is the name under which the server stores a client's session.
func natsHash(id string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(id))
	hash := sum[:8]
	for i, b := range hash {
		hash[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(hash)
}
