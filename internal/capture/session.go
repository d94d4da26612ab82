package capture

import (
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

// maxAsked limits a connection's unanswered SUBSCRIBE and UNSUBSCRIBE packets.
const maxAsked = 1024

// maxDeparted limits the closed connections whose filters are still inferred.
const maxDeparted = 1000

// session is what a connection's MQTT packets have shown.
type session struct {
	name  string    // its client ID or address, once it is known to be MQTT
	at    time.Time // of the packet being read
	login *login    // from its CONNECT
	left  bool
	// dismissal is the code of the broker's DISCONNECT, if it sent one.
	dismissal wire.Code
	wire      model.Wire

	asked        map[uint16][]request
	subscribedAt time.Time
	keepsRetain  bool // a filter has Retain As Published
	unacked      map[uint16]time.Time
	inFlight     map[uint16]int32 // its own publishes, by topic
	// delivered is kept only where filters must be inferred.
	delivered    map[int32]infer.Delivery
	since, until time.Time // when it was; until is zero while it still is
}

type login struct {
	evidence.Client
	clean bool
}

// establish names the session, and tells the source of it.
func (cn *conn) establish(at time.Time) {
	if cn.name != "" {
		return
	}
	if !cn.tls {
		cn.brokers[cn.server()] = true
	}
	client := evidence.Client{Address: cn.address()}
	if cn.login != nil {
		client = cn.login.Client
	}
	client.Port = cn.server().Port()
	cn.name = client.Name()
	if old := cn.byID[cn.name]; old != nil { // taken over
		old.report()
		old.left = true
	}
	cn.byID[cn.name] = cn
	if !cn.tls {
		cn.source.AlwaysShows(evidence.SubscriptionEvents | evidence.Refusals | evidence.Deliveries)
	}
	if cn.login != nil {
		cn.source.Connected(at, client, cn.login.clean)
	} else {
		cn.source.SeenAt(at, cn.name)
	}
	cn.wire.Continue(cn.source.Wire(cn.name))
	if cn.tls {
		return
	}
	cn.source.Delivered(at, cn.name, 0)
	if cn.login == nil {
		cn.delivered = map[int32]infer.Delivery{}
		cn.since = cn.start
	}
}

func (cn *conn) report() {
	if cn.name == "" || cn.left {
		return
	}
	w := cn.wire
	w.Publishes, w.Sent = slices.Clone(w.Publishes), slices.Clone(w.Sent)
	if cn.tls {
		w.ReceivedBytes = cn.down().bytes
		w.PublishedBytes = cn.up().bytes
	}
	for _, sent := range cn.unacked {
		w.AckLag = max(w.AckLag, cn.now.Sub(sent).Seconds())
	}
	cn.source.Captured(cn.name, cn.protocol(), w)
	cn.source.Publishes(cn.name, w.Publishes)
}

// protocol is the version that the packets' form shows, if they do.
func (cn *conn) protocol() string {
	switch {
	case !cn.versionKnown:
		return ""
	case cn.up().scanner.V5:
		return "5"
	}
	return "3.1.1"
}

func (cn *conn) leave() {
	if cn.name != "" && !cn.left {
		cn.unacked = nil
		cn.report()
		cn.reportEjection()
		cn.source.Disconnected(cn.last, cn.name)
		delete(cn.byID, cn.name)
	}
	switch {
	case cn.left:
	case len(cn.delivered) > 0 && cn.login == nil && len(cn.departed) < maxDeparted: // its session may go on
		cn.departed = append(cn.departed, cn)
		cn.until = cn.last
	default:
		cn.topics.pairs -= len(cn.delivered)
		cn.delivered = nil
	}
	cn.left = cn.name != "" || cn.login != nil
}
