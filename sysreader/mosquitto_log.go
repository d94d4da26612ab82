package sysreader

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// mosquittoCutAt is the length at which Mosquitto cuts a line, timestamp included.
const mosquittoCutAt = 999

// mosquittoLog reads the lines that Mosquitto writes to its log and to its log
// topics, in the wording of 1.6 to 2.1. IDs and filters are unquoted and may
// hold spaces, so lines are matched against the IDs that have connected.
type mosquittoLog struct {
	state  *model.State
	source *model.Source
	stamps stamps

	subscribes bool // subscribe logging is known to be on
	ambiguous  int
	ports      []uint16
}

func newMosquittoLog(state *model.State, source *model.Source) *mosquittoLog {
	return &mosquittoLog{state: state, source: source}
}

// notice reads a line that starts with Mosquitto's own words, and reports whether it was one.
func (l *mosquittoLog) notice(at time.Time, text string) bool {
	switch word, rest, _ := strings.Cut(text, " "); word {
	case "New":
		if line, ok := strings.CutPrefix(rest, "client connected from "); ok {
			return l.connect(at, line, false)
		}
		if line, ok := strings.CutPrefix(rest, "bridge connected from "); ok {
			return l.connect(at, line, true)
		}
		line, ok := strings.CutPrefix(rest, "connection from ")
		_, port, named := strings.Cut(line, " on port ")
		if ok && named {
			l.listener(strings.TrimSuffix(port, "."))
		}
		return ok && named
	case "Client":
		return l.disconnect(at, rest)
	case "Bad":
		line, ok := strings.CutPrefix(rest, "socket read/write on client ")
		if i := strings.LastIndex(line, ": "); ok && i > 0 {
			l.left(at, line[:i], "")
		}
		return ok
	case "Socket":
		return withID(rest, "error on client ", ", disconnecting.", func(id string) { l.left(at, id, "") })
	case "Expiring":
		return withID(rest, "client ", " due to timeout.", func(id string) { l.source.Expired(at, id) })
	case "Outgoing":
		return withID(rest, "messages are being dropped for client ", ".", func(id string) {
			l.source.Describe(at, id, func(c *model.Client) { c.Dropping, c.DroppingSince = true, at })
		})
	case "Reloading", "Config":
		loaded := rest == "config." || strings.HasPrefix(rest, "loaded from ")
		if loaded { // the log types may have changed
			l.subscribes = false
			l.source.Reconfigured(at)
		}
		return loaded
	case "mosquitto":
		line, ok := strings.CutPrefix(rest, "version ")
		if version, event, _ := strings.Cut(line, " "); ok {
			mosquitto.identify(l.state, strings.Clone(version))
			switch {
			case strings.HasSuffix(event, "starting"):
				l.source.Restarted(at)
				if strings.HasPrefix(version, "2.0.") { // it saves none
					l.source.SharesEnded()
				}
			case event == "terminating":
				l.source.Stopped(at)
			}
		}
		return ok
	}
	return false
}

// listener notes a port, so that a capture knows where to look.
func (l *mosquittoLog) listener(text string) {
	if port, err := strconv.ParseUint(text, 10, 16); err == nil && port > 0 && len(l.ports) < 16 && !slices.Contains(l.ports, uint16(port)) {
		l.ports = append(slices.Clip(l.ports), uint16(port))
		l.state.Broker(func(b *model.Broker) { b.Ports = l.ports })
	}
}

func withID(text, before, after string, use func(id string)) bool {
	text, starts := strings.CutPrefix(text, before)
	id, ends := strings.CutSuffix(text, after)
	if starts && ends {
		use(id)
	}
	return starts && ends
}

var isTrue, isFalse = new(true), new(false)

// connect reads "ADDRESS as ID (p5, c1, k60, u'NAME')."
func (l *mosquittoLog) connect(at time.Time, text string, bridge bool) bool {
	address, text, _ := strings.Cut(text, " as ")
	for end := 0; ; end++ {
		i := strings.Index(text[end:], " (p")
		if i < 0 {
			return false
		}
		end += i
		flags := text[end+2:]
		if len(flags) < len("p5, c1, k0).") || flags[2:5] != ", c" || flags[6:9] != ", k" {
			continue
		}
		if after := strings.TrimLeft(flags[9:], "0123456789"); after != ")." && !strings.HasPrefix(after, ", u'") {
			continue
		}
		c := model.Client{ID: text[:end], Address: address, Bridge: bridge, Protocol: "3.1.1"}
		if _, user, ok := strings.Cut(flags, ", u'"); ok {
			c.User = strings.TrimSuffix(user, "').")
		}
		clean := flags[5] == '1'
		switch { // 2.0 writes p1, p2 and p5; 2.1 writes p3, p4 and p5
		case flags[1] == '5':
			c.Protocol = "5" // whose expiry is not logged
		case clean:
			c.Persistent = isFalse
		default:
			c.Persistent = isTrue
		}
		if flags[1] == '1' || flags[1] == '3' {
			c.Protocol = "3.1"
		}
		l.source.Sees(model.SeesConnects)
		l.source.Connected(at, c, clean)
		return true
	}
}

var mosquittoFarewells = []string{" closed its connection.", " has exceeded timeout, disconnecting.", " been disconnected by administrative action."}

// disconnect reads what follows "Client ".
func (l *mosquittoLog) disconnect(at time.Time, text string) bool {
	if strings.HasSuffix(text, " already connected, closing old connection.") {
		return true // the connect line follows, and counts as the takeover
	}
	for _, farewell := range mosquittoFarewells {
		if id, ok := strings.CutSuffix(text, farewell); ok {
			l.left(at, id, "")
			return true
		}
	}
	i := strings.LastIndex(text, " disconnected")
	if i < 0 {
		return false
	}
	id, reason := text[:i], text[i:]
	var address string
	if i := strings.LastIndex(id, " ["); i > 0 && strings.HasSuffix(id, "]") && strings.Contains(id[i:], ":") && !l.source.Knows(id) {
		id, address = id[:i], id[i+2:len(id)-1]
	}
	switch {
	case strings.HasSuffix(reason, "not authorised."): // it may give the ID of a client that stays connected
		l.source.Denied(model.Denial{Client: id, Code: wire.NotAuthorized})
	case !strings.HasSuffix(reason, "session taken over."): // also said of an offline session
		l.left(at, id, address)
	}
	return true
}

func (l *mosquittoLog) left(at time.Time, id, address string) {
	if id == "<unknown>" || strings.HasPrefix(address, id+":") { // it never logged in
		return
	}
	if known, online := l.source.AddressOf(id); online && address != "" && known != "" && known != address {
		return // another connection that tried this ID
	}
	l.source.Disconnected(at, id)
}

// subscribe reads "ID QOS FILTER". Unless certain that the line is one, it
// needs a known ID, or a line that could be nothing else.
func (l *mosquittoLog) subscribe(at time.Time, text string, certain bool) bool {
	first, known, candidates, knownCandidates := -1, -1, 0, 0
	for i := 1; i+3 < len(text); i++ {
		if text[i] != ' ' || text[i+2] != ' ' || text[i+1] < '0' || text[i+1] > '2' {
			continue
		}
		if candidates++; first < 0 {
			first = i
		}
		if l.source.Knows(text[:i]) {
			known = i
			knownCandidates++
		}
	}
	i := known
	if i < 0 {
		i = first
		if i < 0 || !certain && (strings.Count(text, " ") != 2 || !strings.ContainsAny(text[i+3:], "/+#")) {
			return false
		}
	}
	if knownCandidates > 1 || knownCandidates == 0 && candidates > 1 {
		l.ambiguous++
		l.source.Gap(model.GapUnreadable, fmt.Sprintf("%s could be split into client and filter in more than one way, such as %q",
			show.Plural(l.ambiguous, "subscribe line"), text))
	}
	sub := model.Subscription{Client: text[:i], QoS: qosLevels[text[i+1]-'0'], Filter: text[i+3:]}
	if len(text)+l.stamps.width >= mosquittoCutAt {
		sub.Note = "The log cut this filter short."
	}
	if !l.subscribes {
		l.subscribes = true
		l.source.Sees(model.SeesSubscribes)
	}
	l.source.Subscribed(at, sub)
	return true
}

var qosLevels = [...]*int{new(0), new(1), new(2)}

// unsubscribe reads "ID FILTER".
func (l *mosquittoLog) unsubscribe(at time.Time, text string, certain bool) bool {
	for i := strings.LastIndexByte(text, ' '); i > 0; i = strings.LastIndexByte(text[:i], ' ') {
		id, filter := text[:i], text[i+1:]
		alone := !strings.Contains(id, " ") && (certain || !strings.Contains(filter, " ") && topic.HasWildcard(filter))
		if _, online := l.source.AddressOf(id); online || alone {
			l.source.Unsubscribed(at, id, filter)
			return true
		}
	}
	return false
}
