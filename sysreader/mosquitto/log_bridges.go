package mosquitto

import (
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
)

// dialLine has a step if the broker looks names up in the background, as Debian's does.
var dialLine = regexp.MustCompile(`^Connecting bridge (?:\(step ([12])\) )?(\S+) \(\S+:\d+\)$`)

// A failure to connect is logged within this time of the attempt, or else as a disconnect.
const dialFailsWithin = 2 * time.Second

// maxPendingDials is how many attempts at one moment can be matched with their failures.
const maxPendingDials = 1000

// dialLog matches attempts with failures, whose lines name no bridge.
type dialLog struct {
	pending  []string
	at       time.Time
	failures int
}

// bridgeLine notes what a line says of bridges. It must come before the line is applied.
func (l *logReader) bridgeLine(at time.Time, text string, n notice) {
	switch {
	case n.kind == starting:
		l.dials = dialLog{}
		l.source.BridgesRestarted(at, text)
	case n.kind == bridgeSubscribed:
		l.source.BridgeSubscribed(at, n.client.ID, n.filter)
	case n.kind == connected && n.client.Bridge && !n.ambiguous:
		l.source.BridgeLogged(at, evidence.BridgeJoined, n.client.ID, text)
	case n.kind == disconnected:
		id, _ := l.cutAddress(n.client.ID)
		if remoteID, isLocal := strings.CutPrefix(id, "local."); isLocal && l.mayBeOwnBridge(id) {
			l.source.OwnBridgeLeft(at, id, remoteID, text)
		} else {
			l.source.BridgeLogged(at, evidence.BridgeLeft, id, text)
		}
	case strings.HasPrefix(text, "Connecting bridge "):
		l.dial(at, text)
	case strings.HasPrefix(text, "Error creating bridge: "):
		l.dialFailed(at, text)
	}
}

// mayBeOwnBridge goes by the lack of an address, as the broker logs no connect for a bridge that it opens.
func (l *logReader) mayBeOwnBridge(id string) bool {
	c := l.source.Connection(id)
	return !c.Online || c.Bridge && c.Address == ""
}

func (l *logReader) dial(at time.Time, text string) {
	m := dialLine.FindStringSubmatch(text)
	if m == nil {
		return
	}
	step, name := m[1], strings.Clone(m[2])
	if step == "1" {
		l.source.BridgeLogged(at, evidence.BridgeResolving, name, text)
		return
	}
	d := &l.dials
	// With no steps, a failure comes straight after its attempt.
	if step == "" || d.failures > 0 || at.Sub(d.at) > dialFailsWithin || len(d.pending) == maxPendingDials {
		*d = dialLog{}
	}
	d.pending, d.at = append(d.pending, name), at
	l.source.BridgeLogged(at, evidence.BridgeDialling, name, text)
}

// dialFailed blames no bridge until there are as many failures as attempts.
func (l *logReader) dialFailed(at time.Time, text string) {
	d := &l.dials
	d.failures++
	if d.failures != len(d.pending) || at.Sub(d.at) > dialFailsWithin {
		return
	}
	for _, name := range d.pending {
		l.source.BridgeLogged(at, evidence.BridgeDialFailed, name, text)
	}
}
