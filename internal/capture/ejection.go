package capture

import (
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// ejectionKinds goes by the code of a broker's DISCONNECT. A shutdown, a takeover and a redirection are no fault of the client's.
var ejectionKinds = map[wire.Code]model.EjectionKind{
	0x81: model.BadPacket, 0x82: model.BadPacket, 0x90: model.BadPacket, 0x93: model.BadPacket, 0x94: model.BadPacket,
	0x99: model.BadPacket, 0x9A: model.BadPacket, 0x9B: model.BadPacket,
	0x8D: model.TimedOut, 0x8F: model.BadFilter, 0x95: model.Oversize,
	0x80: model.Dismissed, 0x83: model.Dismissed, 0x87: model.Dismissed, 0x96: model.Dismissed, 0x97: model.Dismissed, 0x98: model.Dismissed,
}

// reportEjection is for a connection that ends. In MQTT 3 a broker just hangs up, so only an invalid filter shows why.
func (cn *conn) reportEjection() {
	e := evidence.Ejection{ID: cn.name, Address: cn.address(), Kind: ejectionKinds[cn.dismissal], Reason: cn.dismissal.String()}
	for _, unanswered := range cn.asked {
		for _, r := range unanswered {
			if topic.Validate(r.filter) != nil {
				e.Kind, e.Reason = model.BadFilter, "invalid filter "+r.filter
			}
		}
	}
	if e.Kind != "" {
		cn.source.Ejected(cn.last, e)
	}
}
