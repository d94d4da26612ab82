package mosquitto

import (
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

const (
	// maxOpening is how many connections are followed that have not yet logged in.
	maxOpening = 16
	// loginTime is how long after it opened a connection may be the one that a nameless line is about.
	loginTime = 30 * time.Second
)

// ejectionKinds has the reasons for which the broker ends a connection, by how they start.
// Any other is the client's own doing, or the network's.
var ejectionKinds = []struct {
	reason string
	kind   model.EjectionKind
}{
	{"not authorised", model.LoginRefused},
	{"bad username or password", model.LoginRefused},
	{"client identifier not valid", model.LoginRefused},
	{"client banned", model.LoginRefused},
	{"bad authentication method", model.LoginRefused},
	{"exceeded timeout", model.TimedOut},
	{"oversize", model.Oversize},
	{"malformed packet", model.BadPacket},
	{"protocol error", model.BadPacket}, // with a capital it is errno, as when TLS ends abruptly
	{"QoS too high", model.BadPacket},
	{"using not allowed feature", model.BadPacket},
	{"used disallowed feature", model.BadPacket},
	{"receive maximum exceeded", model.BadPacket},
	{"topic alias invalid", model.BadPacket},
	{"Invalid function arguments", model.BadPacket},
	{"bad socket read/write: Invalid", model.BadPacket},
	{"administrative action", model.Dismissed},
	{"quota exceeded", model.Dismissed},
	{"connection rate exceeded", model.Dismissed},
}

func ejectionKind(reason string) model.EjectionKind {
	for _, known := range ejectionKinds {
		if strings.HasPrefix(reason, known.reason) {
			return known.kind
		}
	}
	return ""
}

// ejectionReader joins the lines that tell why a connection ended. Before 2.1, the last
// of them has no address, and no ID either unless the client had logged in.
type ejectionReader struct {
	source  *evidence.Source
	opening []opening
	// cause is from the line before, if that explains the next disconnect.
	cause evidence.Ejection
}

type opening struct {
	address string
	at      time.Time
}

func (r *ejectionReader) opened(at time.Time, address string) {
	if len(r.opening) == maxOpening {
		r.opening = slices.Delete(r.opening, 0, 1)
	}
	r.opening = append(r.opening, opening{strings.Clone(address), at})
}

// settled is for a connection that has logged in or ended.
func (r *ejectionReader) settled(address string) {
	r.opening = slices.DeleteFunc(r.opening, func(o opening) bool { return o.address == address })
}

// lastOpened is the address of the connection that a line with none is most likely about.
func (r *ejectionReader) lastOpened(at time.Time) string {
	if n := len(r.opening); n > 0 && at.Sub(r.opening[n-1].at) <= loginTime {
		return r.opening[n-1].address
	}
	return ""
}

// otherLine takes a line that is no notice.
func (r *ejectionReader) otherLine(at time.Time, text string) {
	if line, ok := strings.CutPrefix(text, "Client connection from "); ok {
		if host, failure, ok := strings.Cut(line, " failed: "); ok && isTLSFault(failure) {
			r.source.Ejected(at, evidence.Ejection{Address: host + ":0", Kind: model.TLSFailed, Reason: tlsReason(failure), Line: text})
		} else if host, ok := strings.CutSuffix(line, " denied: max_connections exceeded."); ok {
			r.source.Ejected(at, evidence.Ejection{Address: host + ":0", Kind: model.LoginRefused, Reason: "max_connections exceeded", Line: text})
		}
		return
	}
	if r.cause.Kind != "" { // OpenSSL's first error says the most
		return
	}
	switch what, _, _ := strings.Cut(text, " from "); {
	case what == "Invalid subscription string", what == "Empty subscription string":
		r.explain(model.BadFilter, strings.ToLower(what), text)
	case strings.HasPrefix(text, "OpenSSL Error") && isTLSFault(text):
		r.explain(model.TLSFailed, tlsReason(text), text)
	case strings.HasSuffix(text, " appears to be using TLS to connect to a non-TLS listener."):
		r.explain(model.TLSFailed, "TLS on a listener that has none", text)
	}
}

func (r *ejectionReader) explain(kind model.EjectionKind, reason, line string) {
	r.cause = evidence.Ejection{Kind: kind, Reason: strings.Clone(reason), Line: strings.Clone(line)}
}

// isTLSFault leaves out health checks, which close the port at once or ask for a web page.
func isTLSFault(failure string) bool {
	harmless := []string{"unexpected eof", "http request", "https proxy request", "shutdown while in init"}
	return strings.Contains(failure, "SSL routines") && !slices.ContainsFunc(harmless, func(s string) bool { return strings.Contains(failure, s) })
}

// tlsReason is the end of "error:0A000418:SSL routines::tlsv1 alert unknown ca".
func tlsReason(failure string) string {
	return strings.TrimSuffix(failure[strings.LastIndexByte(failure, ':')+1:], ".")
}

// ended takes a line that ends a connection. The ID is empty if it never logged in, and the address before 2.1.
func (r *ejectionReader) ended(at time.Time, id, address string, n *notice) {
	e := evidence.Ejection{ID: id, Address: address, Kind: ejectionKind(n.reason), Reason: n.reason, Line: n.line}
	if address == "" && (id == "" || e.Kind == model.LoginRefused) {
		e.Address = r.lastOpened(at)
	}
	r.settled(e.Address)
	switch {
	case e.Kind == model.LoginRefused:
		r.source.LoginRefused(at, e, wire.NotAuthorized)
		return
	case id == "" && r.cause.Kind == model.TLSFailed:
		e.Kind, e.Reason, e.Line = r.cause.Kind, r.cause.Reason, r.cause.Line
	case id == "" && e.Kind == model.BadPacket:
		e.Kind = model.NotMQTT
	case e.Kind == "", id == "" && e.Kind == model.TimedOut: // something held the port open, and said nothing
		return
	case e.Kind == model.BadPacket && r.cause.Kind == model.BadFilter:
		e.Kind, e.Reason, e.Line = r.cause.Kind, e.Reason+": "+r.cause.Reason, r.cause.Line+" "+e.Line
	}
	r.source.Ejected(at, e)
}
