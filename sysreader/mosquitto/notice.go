package mosquitto

import (
	"slices"
	"strconv"
	"strings"

	"mqttaudit/internal/evidence"
)

// noticeKind is what a line in Mosquitto's own words says, in the wording of 1.4 to 2.1.
type noticeKind int

const (
	noNotice noticeKind = iota
	ignored
	socketOpened
	connected
	disconnected
	takenOver
	bridgeSubscribed
	expired
	dropping
	tooLarge
	configLoaded
	reloading
	starting
	running
	terminating
)

// notice is such a line, parsed. Its strings point into the line.
type notice struct {
	kind    noticeKind
	client  evidence.Client
	clean   bool
	port    uint16
	bytes   int
	version string
	path    string
	filter  string
	// line is all of it, and reason why a connection ended, unless its client ended it.
	line, reason string
	// ambiguous is set if the ID could end at another place too.
	ambiguous bool
}

// openingWords is how Mosquitto's own lines start. So can a client's ID.
var openingWords = []string{
	"New", "Client", "Bad", "Socket", "Expiring", "Outgoing", "Dropping", "Reloading", "Config", "mosquitto", "Sending", "Received", "Denied", "Bridge",
}

func looksLikeMosquitto(id string) bool {
	word, _, _ := strings.Cut(id, " ")
	return word == "" || strings.HasPrefix(word, "#011") || slices.Contains(openingWords, word)
}

func parseNotice(text string) (n notice) {
	n = parseWords(text)
	n.line = text
	return n
}

func parseWords(text string) notice {
	switch word, rest, _ := strings.Cut(text, " "); word {
	case "New":
		return parseNew(rest)
	case "Client":
		return parseDisconnect(rest)
	case "Bad":
		line, ok := strings.CutPrefix(rest, "socket read/write on client ")
		if end := strings.LastIndex(line, ": "); ok && end > 0 {
			return ended(line[:end], line[end+len(": "):])
		}
	case "Socket":
		return between(disconnected, rest, "error on client ", ", disconnecting.")
	case "Expiring":
		return between(expired, strings.TrimPrefix(rest, "persistent "), "client ", " due to timeout.")
	case "Bridge":
		if id, filter, ok := strings.Cut(rest, " doing local SUBSCRIBE on topic "); ok && id != "" && filter != "" {
			return notice{kind: bridgeSubscribed, client: evidence.Client{ID: id}, filter: filter}
		}
	case "Outgoing":
		return between(dropping, rest, "messages are being dropped for client ", ".")
	case "Dropping":
		return parseTooLarge(rest)
	case "Reloading":
		if rest == "config." {
			return notice{kind: reloading}
		}
	case "Config":
		if path, ok := strings.CutPrefix(rest, "loaded from "); ok {
			return notice{kind: configLoaded, path: strings.TrimSuffix(path, ".")}
		}
	case "mosquitto":
		return parseVersion(rest)
	}
	return notice{}
}

func about(kind noticeKind, id string) notice {
	return notice{kind: kind, client: evidence.Client{ID: id}}
}

func ended(id, reason string) notice {
	return notice{kind: disconnected, client: evidence.Client{ID: id}, reason: strings.TrimSuffix(reason, ".")}
}

func between(kind noticeKind, text, before, after string) notice {
	text, starts := strings.CutPrefix(text, before)
	id, ends := strings.CutSuffix(text, after)
	if !starts || !ends {
		return notice{}
	}
	return about(kind, id)
}

func parseVersion(text string) notice {
	line, ok := strings.CutPrefix(text, "version ")
	version, event, _ := strings.Cut(line, " ")
	switch {
	case !ok:
		return notice{}
	case strings.HasSuffix(event, "starting"):
		return notice{kind: starting, version: version}
	case event == "running":
		return notice{kind: running, version: version}
	case event == "terminating":
		return notice{kind: terminating, version: version}
	}
	return notice{kind: ignored}
}

func parseNew(text string) notice {
	if line, ok := strings.CutPrefix(text, "client connected from "); ok {
		return parseConnect(line)
	}
	if line, ok := strings.CutPrefix(text, "bridge connected from "); ok {
		n := parseConnect(line)
		n.client.Bridge = true
		return n
	}
	line, ok := strings.CutPrefix(text, "connection from ")
	address, portText, named := strings.Cut(line, " on port ")
	if !ok || !named {
		return notice{}
	}
	port, _ := strconv.ParseUint(strings.TrimSuffix(portText, "."), 10, 16)
	return notice{kind: socketOpened, port: uint16(port), client: evidence.Client{Address: address}}
}

// parseConnect reads "ADDRESS as ID (p5, c1, k60, u'NAME')." Before 1.6 there is no "p5, ".
func parseConnect(text string) notice {
	address, text, _ := strings.Cut(text, " as ")
	end, f := findFlags(text, 0)
	if end < 0 {
		return notice{}
	}
	another, _ := findFlags(text, end+1)
	n := notice{kind: connected, clean: f.clean, ambiguous: another >= 0}
	n.client = evidence.Client{ID: text[:end], Address: address, User: f.user}
	switch f.protocol { // 2.0 writes p1, p2 and p5; 2.1 writes p3, p4 and p5
	case 0:
	case '5':
		n.client.Protocol = "5"
		return n // its expiry is not logged
	case '1', '3':
		n.client.Protocol = "3.1"
	default:
		n.client.Protocol = "3.1.1"
	}
	n.client.Persistent = kept
	if n.clean {
		n.client.Persistent = notKept
	}
	return n
}

var kept, notKept = new(true), new(false)

type connectFlags struct {
	protocol byte // a digit, or 0
	clean    bool
	user     string
}

// findFlags returns where the next " (p5, c1, k60" that can end a connect line starts, or -1.
func findFlags(text string, from int) (int, connectFlags) {
	for ; ; from++ {
		var f connectFlags
		i := strings.Index(text[from:], " (")
		if i < 0 {
			return -1, f
		}
		from += i
		flags := text[from+len(" ("):]
		if len(flags) > len("p5, ") && flags[0] == 'p' && flags[2:4] == ", " {
			f.protocol, flags = flags[1], flags[4:]
		}
		if len(flags) < len("c1, k0).") || flags[0] != 'c' || flags[2:5] != ", k" {
			continue
		}
		f.clean = flags[1] == '1'
		after := strings.TrimLeft(flags[5:], "0123456789")
		if user, named := strings.CutPrefix(after, ", u'"); named {
			f.user = strings.TrimSuffix(user, "').")
			return from, f
		}
		if after == ")." {
			return from, f
		}
	}
}

var disconnectEndings = []struct{ words, reason string }{
	{" disconnected.", ""},
	{" closed its connection.", ""},
	{" has exceeded timeout, disconnecting.", "exceeded timeout"},
	{" been disconnected by administrative action.", "administrative action"},
}

// parseDisconnect reads what follows "Client ". From 2.1 on, the ID that it gives ends in " [ADDRESS]".
func parseDisconnect(text string) notice {
	if id, ok := strings.CutSuffix(text, " already connected, closing old connection."); ok {
		return about(takenOver, id)
	}
	for _, farewell := range disconnectEndings {
		if id, ok := strings.CutSuffix(text, farewell.words); ok {
			return ended(id, farewell.reason)
		}
	}
	end := strings.LastIndex(text, " disconnected")
	switch {
	case end < 0:
		return notice{}
	case strings.HasSuffix(text, "session taken over."): // also said of an offline session
		return notice{kind: ignored}
	}
	reason, explained := strings.CutPrefix(text[end+len(" disconnected"):], " due to")
	if !explained && strings.HasPrefix(reason, " ") { // in other words, the ID may end earlier
		return notice{}
	}
	return ended(text[:end], strings.TrimLeft(reason, ",: "))
}
