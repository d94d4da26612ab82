package capture

import (
	"cmp"
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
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
	wire  model.Wire

	asked        map[uint16][]request
	subscribedAt time.Time
	keepsRetain  bool // a filter has Retain As Published
	unacked      map[uint16]time.Time
	inFlight     map[uint16]int32 // its own publishes, by topic
	// delivered is kept only where filters must be inferred.
	delivered    map[int32]delivery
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
		cn.delivered, cn.since = map[int32]delivery{}, cn.start
	}
}

func (cn *conn) report() {
	if cn.name == "" || cn.left {
		return
	}
	w := cn.wire
	w.Publishes = slices.Clone(w.Publishes)
	if cn.tls {
		w.ReceivedBytes, w.PublishedBytes = cn.down().bytes, cn.up().bytes
	}
	for _, sent := range cn.unacked {
		w.AckLag = max(w.AckLag, cn.now.Sub(sent).Seconds())
	}
	cn.source.Captured(cn.name, cn.protocol(), w)
}

// protocol is the version that the packets' form shows, if they do.
func (cn *conn) protocol() string {
	switch {
	case !cn.versioned:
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
		cn.source.Disconnected(cn.last, cn.name)
		delete(cn.byID, cn.name)
	}
	switch {
	case cn.left:
	case len(cn.delivered) > 0 && cn.login == nil && len(cn.departed) < maxDeparted: // its session may go on
		cn.departed, cn.until = append(cn.departed, cn), cn.last
	default:
		cn.topics.pairs, cn.delivered = cn.topics.pairs-len(cn.delivered), nil
	}
	cn.left = cn.name != "" || cn.login != nil
}

// Control implements wire.Handler.
func (h *half) Control(first byte, body []byte) error {
	cn, kind, v5 := h.conn, wire.Type(first>>4), h.scanner.V5
	f := wire.Fields{Rest: body}
	switch {
	case cn.left:
		return nil
	case kind == wire.Connect && h == cn.up():
		return cn.connect(&f)
	case kind == wire.Connack && cn.login != nil:
		cn.connack(&f, v5)
		return nil
	case !new(chain).accept(first, body, len(body)) && kind != wire.Auth && len(body) < 128:
		return wire.ErrMalformed
	}
	cn.establish(cn.at)
	switch kind {
	case wire.Subscribe, wire.Unsubscribe:
		id, requests, ok := parseFilters(body, v5, kind == wire.Subscribe)
		if !ok {
			return wire.ErrMalformed
		}
		if cn.asked == nil || len(cn.asked) >= maxAsked {
			cn.asked = map[uint16][]request{}
		}
		cn.asked[id], cn.subscribedAt = requests, cn.at
		cn.keepsRetain = cn.keepsRetain || slices.ContainsFunc(requests, func(r request) bool { return r.options&8 != 0 })
	case wire.Suback, wire.Unsuback:
		id := uint16(f.Uint(2))
		f.Properties(v5)
		cn.answered(kind, cn.asked[id], f.Rest, v5)
		delete(cn.asked, id)
	case wire.Puback, wire.Pubrec:
		cn.acknowledged(h, uint16(f.Uint(2)), wire.Code(f.Uint(1)))
	case wire.Pingreq:
		cn.source.CarriedOn(cn.name)
	case wire.Disconnect:
		cn.leave()
	}
	return nil
}

// connect reads a CONNECT up to the user name; the password is never touched.
func (cn *conn) connect(f *wire.Fields) error {
	f.Bytes()
	level, flags, keepAlive := f.Uint(1), f.Uint(1), int(f.Uint(2))
	v5 := level&0x7F == 5 // bridges set the top bit
	props := f.Properties(v5)
	l := &login{clean: flags&2 != 0, Client: evidence.Client{
		ID: string(f.Bytes()), Address: cn.address(), Bridge: level&0x80 != 0,
		Protocol: map[uint32]string{3: "3.1", 4: "3.1.1", 5: "5"}[level&0x7F],
	}}
	if flags&4 != 0 { // the will
		f.Properties(v5)
		f.Bytes()
		f.Bytes()
	}
	if flags&0x80 != 0 {
		l.User = string(f.Bytes())
	}
	if f.Bad || l.Protocol == "" || cn.name != "" {
		return wire.ErrMalformed
	}
	l.TookOver = cn.byID[l.ID] != nil
	cn.setVersion(v5)
	cn.login, cn.wire = l, model.Wire{Connects: 1, KeepAlive: &keepAlive, CleanStart: &l.clean}
	if l.Persistent = new(!l.clean); v5 {
		l.Persistent = new(props.SessionExpiry > 0)
		cn.wire.SessionExpiry, cn.wire.ReceiveMaximum, cn.wire.MaxPacketSize = &props.SessionExpiry, &props.ReceiveMaximum, &props.MaxPacketSize
	}
	return nil
}

func (cn *conn) connack(f *wire.Fields, v5 bool) {
	present, code := f.Uint(1)&1 != 0, wire.ConnackCode(byte(f.Uint(1)))
	if code != 0 {
		cn.brokers[cn.server()], cn.left = true, true
		cn.source.LoginRefused(cn.login.Name(), code)
		return
	}
	cn.login.ID = cmp.Or(cn.login.ID, string(f.Properties(v5).AssignedID))
	cn.establish(cn.at)
	// MQTT 3.1 has no flag for a resumed session.
	present = present || cn.login.Protocol == "3.1" && !cn.login.clean
	if cn.source.Resumed(cn.at, cn.name, present); present {
		cn.delivered, cn.since = map[int32]delivery{}, cn.at
	}
}

// answered pairs the codes of a SUBACK or UNSUBACK with the filters, by position.
func (cn *conn) answered(kind wire.Type, requests []request, codes []byte, v5 bool) {
	for i, r := range requests {
		var code wire.Code // a 3.1.1 UNSUBACK has none
		if i < len(codes) {
			code = wire.Code(codes[i])
		} else if kind == wire.Suback {
			return
		}
		switch {
		case kind == wire.Unsuback && code < 0x80:
			cn.source.Unsubscribed(cn.at, cn.name, r.filter)
			cn.forget(topic.Path(r.filter))
		case kind == wire.Unsuback:
		case code.Granted():
			sub := evidence.Subscription{Client: cn.name, Filter: r.filter, QoS: new(int(code))}
			if v5 {
				sub.Options = model.OptionsOf(r.options)
			}
			cn.source.Subscribed(cn.at, sub)
			cn.follow(topic.Path(r.filter))
		default:
			cn.source.SubscribeRefused(cn.at, evidence.SubscribeRefusal{Client: cn.name, Filter: r.filter, Code: &code})
		}
	}
}
