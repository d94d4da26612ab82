package flashmq

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

var splitStamp = broker.SplitAfter(
	`\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?)\] \[(?:DEBUG|INFO|NOTICE|WARNING|ERROR|SUBSCRIBE|UNSUBSCRIBE|PUBLISH)\] `, time.DateTime)

// threadTag follows the level, except in old versions.
var threadTag = regexp.MustCompile(`^\[(?:main|T [\w -]{1,20})\] `)

// splitLine gives a line's time, its thread and its words.
func splitLine(line string) (at time.Time, thread, text string, ok bool) {
	at, text, ok = splitStamp(line)
	thread = threadTag.FindString(text)
	return at, thread, text[len(thread):], ok
}

// connection is how a line describes a client that has sent its CONNECT. Its address has no port.
type connection struct {
	evidence.Client
	fd    string // tells two connections with one ID apart
	clean bool
	// dialled is set for a bridge that this broker opens.
	dialled bool
}

// FlashMQ escapes nothing, so an ID, a user name or a filter can hold these.
const userField, fdField = "username='", "', fd="

var description = regexp.MustCompile(`^\[(Mqtt3Bridge |LocalBridge )?ClientID='(.*?)', (?:fmq_client_group_id='\w*', )?username='(.*?)', ` +
	`fd=(-?\d+), keepalive=\d+s, transport='[^']*', address='([^']*)', prot=([\w.]+), clean=([01])\]`)

var protocols = map[string]string{"3.1": "3.1", "3.1.1": "3.1.1", "5.0": "5"}

// cutConnection reads the description at the start of a text. It fails if that could end in another place too.
func cutConnection(text string) (c connection, rest string, ok bool) {
	m := description.FindStringSubmatch(text)
	if m == nil || m[2] == "" || strings.Contains(m[3], userField) || strings.Contains(text[len(m[0]):], fdField) {
		return connection{}, "", false
	}
	c = connection{fd: m[4], clean: m[7] == "1", dialled: m[1] == "LocalBridge "}
	c.Client = evidence.Client{ID: m[2], User: m[3], Address: m[5], Protocol: protocols[m[6]], Bridge: m[1] != ""}
	if c.Protocol != "5" { // in MQTT 5 the expiry decides, and it is not logged
		c.Persistent = new(!c.clean)
	}
	return c, text[len(m[0]):], true
}
