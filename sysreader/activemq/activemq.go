// Package activemq reads the log of ActiveMQ Classic, and knows its advisory topics.
package activemq

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const captureAdvice = "Capture ActiveMQ's MQTT port with --sniff IFACE or --pcap FILE."

var identity = broker.Identity{
	Name: "activemq",
	Advice: model.Advice{
		Subscriptions: captureAdvice,
		Clients:       captureAdvice,
		Refusals: "Pass activemq.log with --log FILE, which gives the address and the filter. " +
			"Capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access: "In activemq.xml, add a group that only the user <login:string> is in to `read` of an `authorizationEntry` for <path:string>. " +
			"There, write `.` for `/`, `*` for `+` and `&gt;` for `#`.",
	},
}

// Product is this broker's line in the product table.
var Product = &broker.Product{
	Identity:     identity,
	IgnoresShare: true,
	Housekeeping: "ActiveMQ/Advisory/",
	Log:          newLogReader,
}

var (
	splitStamp = broker.SplitAfter(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ \| [A-Z]+ +\| `, "2006-01-02 15:04:05")
	// Each line ends in its class and its thread, whose name has the client's address.
	securityError = regexp.MustCompile(`^Security Error occurred on connection to: \w+://(\S+), User (.*) is not authorized to `)
	refusalLine   = regexp.MustCompile(`^Error subscribing to (.*) \| org\.apache\.activemq\.\S+ \| (?:ActiveMQ Transport: \w+://[^/ ]*/(\S+)@\d+$)?`)
)

func newLogReader(source *evidence.Source) func(broker.LogLine) bool {
	return broker.RefusalLog{Product: &identity, Split: splitLine, Find: new(logReader).findRefusal}.Reader(source)
}

// splitLine goes by the class, as many Java programs start their lines alike.
func splitLine(line string) (time.Time, string, bool) {
	if !strings.Contains(line, " | org.apache.activemq.") {
		return time.Time{}, "", false
	}
	return splitStamp(line)
}

// logReader remembers the latest security error, as only that names the user.
type logReader struct{ address, user string }

func (l *logReader) findRefusal(_ *evidence.Source, text string) evidence.SubscribeRefusal {
	if m := securityError.FindStringSubmatch(text); m != nil {
		l.address, l.user = strings.Clone(m[1]), strings.Clone(m[2])
	}
	m := refusalLine.FindStringSubmatch(text)
	if m == nil {
		return evidence.SubscribeRefusal{}
	}
	refusal := evidence.SubscribeRefusal{Client: cmp.Or(m[2], model.ClientNotLogged), Filter: m[1], Nameless: true}
	if m[2] == l.address {
		refusal.User = l.user
	}
	return refusal
}
