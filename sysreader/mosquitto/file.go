package mosquitto

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/broker"
)

const eitherKind = evidence.Subscribes | evidence.Unsubscribes

// fileReader adds what only a log file has: lines of every type mixed
// together, and with `log_type all` the debug lines.
type fileReader struct {
	*logReader
	debug      debugReader
	loads      loggedLoads
	copies     copies
	recognised bool
	padded     bool
	// reloadedAt is set from a reload until a line that is no part of it.
	reloadedAt time.Time
}

func newFileReader(source *evidence.Source) func(broker.LogLine) bool {
	l := &fileReader{logReader: newLogReader(source), debug: debugReader{source: source}, loads: loggedLoads{source: source}}
	l.stamps.Latest = time.Now()
	return l.readLine
}

// opensLine goes by the timestamp or, with none, by words that no wrapper has. A subscribe line has no such words.
func opensLine() func(string) bool {
	var stamps broker.Stamps
	return func(line string) bool {
		_, text := stamps.Split(line)
		if stamps.Width == len("1798000000: ") && !strings.ContainsAny(line[:stamps.Width-len(": ")], ":/- ") {
			return true
		}
		debug, _ := parseDebug(text)
		return parseNotice(text).kind != noNotice || slices.Contains(commonPackets, debug.packet)
	}
}

var commonPackets = []string{"PUBLISH", "SUBSCRIBE", "CONNACK", "PINGREQ"}

func (l *fileReader) readLine(line broker.LogLine) bool {
	l.loads.logFile = line.Path
	own, text := l.stamps.Split(line.Text)
	at, wanted := line.Time(own)
	if !wanted {
		return l.stamps.Width > 0
	}
	// Text copied from a terminal is padded. Otherwise a filter's last space is its own.
	l.padded = l.padded || strings.HasPrefix(text, "New c") && strings.HasSuffix(text, " ")
	if l.padded {
		text = strings.TrimRight(text, " ")
	}
	if l.isCopy(at, line.Text, text) {
		return l.recognised
	}
	ours := l.read(at, text)
	if ours && !l.recognised {
		l.recognised = true
		l.source.Expect(evidence.SubscriptionEvents)
		l.source.LogsDenials()
		identity.Identify(l.source.Store(), "")
		l.loads.tell(evidence.NoLoad, at)
	}
	return ours
}

func (l *fileReader) read(at time.Time, text string) bool {
	if l.damaged(at, text) {
		return l.recognised
	}
	if l.debug.grants(at, text) {
		return true
	}
	line, isDebug := parseDebug(text)
	var n notice
	if !isDebug {
		n = parseNotice(text)
		l.bridgeLine(at, text, n)
	}
	switch {
	case !isDebug && n.kind == noNotice:
		return l.otherLine(at, text)
	case l.lookalikes && !l.isMosquittos(at, text):
	case isDebug:
		l.debug.apply(at, line, text)
		return l.recognised || line.packet != ""
	default:
		l.notice(at, n)
	}
	return true
}

func (l *fileReader) notice(at time.Time, n notice) {
	if n.kind == disconnected && !l.reloadedAt.IsZero() && at.Sub(l.reloadedAt).Abs() <= time.Second {
		l.thrownOffByReload(at, n)
		return
	}
	l.reloadedAt = time.Time{}
	if n.kind == reloading {
		l.reloadedAt = at
	}
	switch {
	case n.kind == reloading && l.loads.reloading(at):
		l.source.Reopened(at)
		return
	case n.kind == reloading:
		l.debug.reconfigured()
	case n.kind == starting, n.kind == running && !l.starting:
		l.loads.starting(at)
		l.debug.reconfigured()
	case n.kind == running:
		l.loads.running()
	case n.kind == configLoaded && l.starting:
		l.loads.path = strings.Clone(n.path)
	}
	l.apply(at, n)
}

// thrownOffByReload takes a line that comes before the log is opened anew. A reload checks
// each login again, even that of a restored session, which has no connection to end.
func (l *fileReader) thrownOffByReload(at time.Time, n notice) {
	if c := l.source.Connection(n.client.ID); !c.Known || c.Online {
		l.apply(at, n)
	}
	l.source.Reopened(at)
}

// damaged takes a line that was torn by a failed write, or cut for its length.
func (l *fileReader) damaged(at time.Time, text string) bool {
	switch {
	case l.stamps.HoldsStamp(text):
		if l.recognised {
			l.source.Break(at, model.LineDamaged, text)
		}
	case l.isTruncated(text) && !isPublishLine(text): // a long topic takes no event with it
		if l.recognised || parseNotice(text).kind != noNotice || strings.HasPrefix(text, "New c") {
			l.truncatedLine(at, text, true)
		}
	default:
		return false
	}
	l.debug.forgetRequest()
	l.loads.whole = false
	return true
}

// isMosquittos reports whether to take a line as Mosquitto's own, when it may be a client's
// too. Only an ID of one word, such as "Client", can be so by accident.
func (l *fileReader) isMosquittos(at time.Time, text string) bool {
	list := l.readings(text, eitherKind)
	if list == nil {
		return true
	}
	l.ambiguous(at, text, list)
	return !strings.Contains(list[len(list)-1].client, " ")
}

func (l *fileReader) otherLine(at time.Time, text string) bool {
	if file, ok := strings.CutPrefix(text, "Loading plugin: "); ok {
		l.loads.loadedPlugin(file)
		l.dynsec = l.dynsec || strings.Contains(text, "dynamic_security")
		return true
	}
	if file, ok := strings.CutPrefix(text, "Saving in-memory database to "); ok && l.recognised {
		l.loads.saving(at, strings.TrimSuffix(file, "."))
	}
	if strings.HasPrefix(text, "Error found at ") || strings.HasPrefix(text, "Error opening acl file ") ||
		strings.HasPrefix(text, "Error: Unable to open config file ") {
		l.loads.tell(evidence.FailedReload, at) // a client may have such an ID too, so the line is read on
	}
	if !l.recognised && strings.Count(text, " ") < 2 { // too little to tell it from any other text
		return false
	}
	kind := l.clientLine(at, text, eitherKind)
	if kind == evidence.Subscribes {
		l.debug.sawGrant()
	}
	if kind == 0 {
		l.ejections.otherLine(at, text)
		l.leftOver(at, text)
	}
	return kind != 0
}
