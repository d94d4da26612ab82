package mosquitto

import (
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

// maxLineLength is the length at which Mosquitto cuts a line, timestamp included.
const maxLineLength = 999

// logReader reads the lines that Mosquitto writes to its log and to its log topics.
type logReader struct {
	source    *evidence.Source
	stamps    broker.Stamps
	ejections ejectionReader
	dials     dialLog
	takeovers takeoverLog

	starting bool // the broker has said so, and is not yet known to be running
	// lookalikes is set once a client's ID starts like one of Mosquitto's own lines.
	lookalikes bool
	// dynsec is set if dynamic security is loaded. It can deny an unsubscribe, and the line is the same.
	dynsec bool
}

func newLogReader(source *evidence.Source) *logReader {
	source.CountsEveryClient()
	return &logReader{source: source, ejections: ejectionReader{source: source}}
}

func (l *logReader) apply(at time.Time, n notice) {
	source := l.source
	id := n.client.ID
	switch n.kind {
	case noNotice:
		l.ejections.otherLine(at, n.line)
		return
	case socketOpened:
		l.ejections.opened(at, n.client.Address)
		source.Shows(evidence.SessionEvents)
		if n.port != 0 {
			source.Store().AddPort(n.port)
			source.Accepted(n.client.Address, n.port)
		}
	case connected:
		l.connect(at, n)
	case disconnected:
		l.disconnect(at, &n)
	case takenOver:
		l.takenOver(at, id)
	case expired:
		source.Expired(at, id)
	case dropping:
		source.Dropping(at, id)
	case tooLarge:
		source.TooLarge(at, id, n.bytes)
	case reloading:
		source.Reconfigured(at)
	case starting, running, terminating:
		l.lifeCycle(at, n)
	}
	l.ejections.cause.Kind = ""
}

func (l *logReader) connect(at time.Time, n notice) {
	l.starting = false
	n.client.TookOver = l.takeovers.connected(n.client.ID)
	l.ejections.settled(n.client.Address)
	l.lookalikes = l.lookalikes || looksLikeMosquitto(n.client.ID)
	if n.ambiguous {
		l.source.Break(at, model.LineAmbiguous, "New client connected from "+n.client.Address)
		return
	}
	l.source.Connected(at, n.client, n.clean)
	l.source.Shows(evidence.SessionEvents) // one log type has both
}

func (l *logReader) disconnect(at time.Time, n *notice) {
	id, address := l.cutAddress(n.client.ID)
	if id == "<unknown>" || strings.HasPrefix(address, id+":") { // it never logged in
		id = ""
	}
	if id == "" || n.reason != "" {
		l.ejections.ended(at, id, address, n)
	}
	if id == "" || n.reason == "not authorised" { // that may give the ID of a client that stays connected
		return
	}
	if c := l.source.Connection(id); c.Online && address != "" && c.Address != "" && c.Address != address {
		return // another connection that tried this ID
	}
	if strings.HasPrefix(id, "auto-") { // the broker made the ID up, and nobody will ask after it
		n.line = ""
	}
	l.source.Left(at, id, n.line)
	l.source.Shows(evidence.SessionEvents)
}

// cutAddress splits 2.1's "ID [ADDRESS:PORT]".
func (l *logReader) cutAddress(text string) (id, address string) {
	if !strings.HasSuffix(text, "]") {
		return text, ""
	}
	i := strings.LastIndex(text, " [")
	if i <= 0 || !strings.Contains(text[i:], ":") || l.source.Connection(text).Known {
		return text, ""
	}
	return text[:i], text[i+len(" [") : len(text)-len("]")]
}

func (l *logReader) lifeCycle(at time.Time, n notice) {
	identity.Identify(l.source.Store(), strings.Clone(n.version))
	switch {
	case n.kind == terminating:
		l.source.Stopped(at)
	case n.kind == starting || !l.starting: // after a crash, the first line can be lost in a torn one
		l.source.Started(at, evidence.Start{SavesLittle: strings.HasPrefix(n.version, "2.0.")})
	}
	l.starting = n.kind == starting
}

func (l *logReader) isTruncated(text string) bool { return len(text)+l.stamps.Width >= maxLineLength }

// truncatedLine takes a line whose end is missing. It may still show the start of a filter.
func (l *logReader) truncatedLine(at time.Time, text string, maySubscribe bool) {
	l.source.Break(at, model.LineDamaged, text)
	if !maySubscribe {
		return
	}
	for _, r := range l.readings(text, evidence.Subscribes) {
		l.source.MayHold(at, evidence.Subscription{Client: r.client, Filter: r.filter, QoS: r.qos, Note: "The log cut this filter short."})
	}
}
