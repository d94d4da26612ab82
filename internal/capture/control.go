package capture

import (
	"cmp"
	"slices"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/infer"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// Control implements wire.Handler.
func (h *half) Control(first byte, body []byte) error {
	cn := h.conn
	kind := wire.Type(first >> 4)
	v5 := h.scanner.V5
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
		cn.asked[id] = requests
		cn.subscribedAt = cn.at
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
		if h != cn.up() {
			cn.dismissal = wire.Code(f.Uint(1))
		}
		cn.leave()
	}
	return nil
}

var protocolByLevel = map[uint32]string{3: "3.1", 4: "3.1.1", 5: "5"}

// connect reads a CONNECT up to the user name; the password is never touched.
func (cn *conn) connect(f *wire.Fields) error {
	f.Bytes()
	level := f.Uint(1)
	flags := f.Uint(1)
	keepAlive := int(f.Uint(2))
	v5 := level&0x7F == 5 // bridges set the top bit
	props := f.Properties(v5)
	l := &login{clean: flags&2 != 0, Client: evidence.Client{
		ID: string(f.Bytes()), Address: cn.address(), Bridge: level&0x80 != 0,
		Protocol: protocolByLevel[level&0x7F],
	}}
	var will string
	if flags&4 != 0 {
		f.Properties(v5)
		will = string(f.Bytes())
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
	cn.login = l
	cn.wire = model.Wire{Connects: 1, KeepAlive: &keepAlive, CleanStart: &l.clean, Will: &will}
	l.Persistent = new(!l.clean)
	if v5 {
		l.Persistent = new(props.SessionExpiry > 0)
		cn.wire.SessionExpiry = &props.SessionExpiry
		cn.wire.ReceiveMaximum = &props.ReceiveMaximum
		cn.wire.MaxPacketSize = &props.MaxPacketSize
	}
	return nil
}

func (cn *conn) connack(f *wire.Fields, v5 bool) {
	present := f.Uint(1)&1 != 0
	code := wire.ConnackCode(byte(f.Uint(1)))
	if code != 0 {
		cn.brokers[cn.server()] = true
		cn.left = true
		cn.source.LoginRefused(cn.at, evidence.Ejection{ID: cn.login.ID, Address: cn.address(), Reason: code.String()}, code)
		return
	}
	cn.login.ID = cmp.Or(cn.login.ID, string(f.Properties(v5).AssignedID))
	cn.establish(cn.at)
	// MQTT 3.1 has no flag for a resumed session.
	present = present || cn.login.Protocol == "3.1" && !cn.login.clean
	cn.source.Resumed(cn.at, cn.name, present)
	if present {
		cn.delivered = map[int32]infer.Delivery{}
		cn.since = cn.at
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
