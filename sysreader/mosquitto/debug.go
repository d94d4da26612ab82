package mosquitto

import (
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

// maxUngranted is how many requests are kept until the log shows whether it has grants.
const maxUngranted = 10_000

// debugLine is a line of `log_type debug`: "VERB PACKET to REST", or an indented one that has only the rest.
type debugLine struct{ verb, packet, rest string }

func parseDebug(text string) (line debugLine, ok bool) {
	if rest, rewritten := strings.CutPrefix(text, "#011"); rewritten || text != "" && (text[0] == '\t' || text[0] == ' ') { // syslog rewrites the tab
		return debugLine{rest: strings.TrimLeft(rest, "\t ")}, true
	}
	if rest, ok := strings.CutPrefix(text, "Sending PUBLISH to "); ok { // most of a debug log
		return debugLine{"Sending", "PUBLISH", rest}, true
	}
	verb, rest, _ := strings.Cut(text, " ")
	if verb != "Sending" && verb != "Received" && verb != "Denied" {
		return line, false
	}
	packet, rest, _ := strings.Cut(rest, " ")
	way, rest, _ := strings.Cut(rest, " ")
	return debugLine{verb, packet, rest}, way == "to" || way == "from"
}

func isPublishLine(text string) bool {
	line, ok := parseDebug(text)
	return ok && line.packet == "PUBLISH"
}

// debugReader follows the packets that the debug lines show.
type debugReader struct {
	source *evidence.Source
	// showsGrants is set once a subscribe line has shown that they are logged.
	showsGrants bool
	refusals    bool // some client has been refused

	subscriber string   // whose SUBSCRIBE is being handled
	asked      *request // its latest filter, until it is granted
	// ungranted is filters with no line that grants them, in a log that has not
	// yet shown whether it has such lines.
	ungranted []request
	// Retained messages follow the latest SUBSCRIBE; later ones only keep the flag.
	lastSubscriber string
	subscribedAt   time.Time
	will           string // the topic on the line before, which a CONNACK may follow
	published      []byte // the topic of the latest message that the broker accepted
}

type request struct {
	at             time.Time
	client, filter string
	qos            *int // nil if the line says that it was denied
}

func (d *debugReader) apply(at time.Time, line debugLine, text string) {
	sending := line.verb == "Sending"
	will := d.will
	d.will = ""
	switch line.packet {
	case "PUBLISH":
		d.publish(at, line, text)
		return
	case "":
		d.ask(at, line.rest)
		return
	}
	d.source.Shows(evidence.Refusals | evidence.Deliveries)
	switch {
	case line.packet == "SUBSCRIBE" && !sending:
		d.subscriber = strings.Clone(line.rest)
		d.asked = nil
		d.lastSubscriber = d.subscriber
		d.subscribedAt = at
		d.source.Seen(at, line.rest)
	case line.packet == "SUBACK" && sending:
		d.settle()
		d.subscriber = ""
	case line.packet == "CONNACK" && sending:
		d.connack(at, line.rest, will)
	case (line.packet == "PUBACK" || line.packet == "PUBCOMP") && !sending:
		d.acknowledged(at, line.rest)
	case line.packet == "PINGREQ" && !sending:
		d.source.Seen(at, line.rest) // it may have connected before the log begins
		if d.refusals {
			d.source.CarriedOn(line.rest)
		}
	}
}

// connack reads "ID (PRESENT, CODE)".
func (d *debugReader) connack(at time.Time, text, will string) {
	id, isNew := strings.CutSuffix(text, " (0, 0)")
	id, isPresent := strings.CutSuffix(id, " (1, 0)")
	if !isNew && !isPresent {
		return
	}
	// MQTT 3.1 has no flag for a resumed session.
	if d.source.Connection(id).Protocol != "3.1" {
		d.source.Resumed(at, id, !isNew)
	}
	d.source.ForgetPublished(id)
	d.source.HasWill(id, will)
	d.source.Delivered(at, id, 0)
}

// publishFields is what follows the ID: " (d0, q1, r0, m1, 'TOPIC', ... (N bytes))".
type publishFields struct {
	repeat, retain bool
	qos            byte
	topic          string // empty if the line is truncated
	tail           string
}

func cutPublish(text string) (id string, f publishFields, ok bool) {
	for end := 0; ; end++ {
		i := strings.Index(text[end:], " (d")
		if i < 0 {
			return "", f, false
		}
		end += i
		fields := text[end+len(" ("):]
		if len(fields) < len("d0, q0, r0") || fields[2:5] != ", q" {
			continue
		}
		f = publishFields{repeat: fields[1] != '0', qos: fields[5] - '0', retain: fields[9] == '1', tail: fields}
		from := strings.IndexByte(fields, '\'')
		to := strings.LastIndexByte(fields, '\'')
		if from < to && strings.HasSuffix(fields, " bytes))") {
			f.topic = fields[from+1 : to]
		}
		return text[:end], f, true
	}
}

func (f *publishFields) payloadBytes() uint64 {
	size, _ := strconv.ParseUint(strings.TrimSuffix(f.tail[strings.LastIndexByte(f.tail, '(')+1:], " bytes))"), 10, 32)
	return size
}

func (d *debugReader) publish(at time.Time, line debugLine, text string) {
	id, f, ok := cutPublish(line.rest)
	switch {
	case !ok || f.topic == "" && line.verb != "Sending":
	case line.verb == "Denied":
		d.source.PublishRefused(at, evidence.PublishRefusal{Client: id, Topic: f.topic, Code: wire.NotAuthorized, Line: text})
	case line.verb == "Received":
		d.published = append(d.published[:0], f.topic...)
		d.source.Published(f.topic, f.qos)
		d.source.PublishedBy(at, id, f.topic, f.qos)
	case f.repeat:
	case d.isReplay(at, id, f):
		d.source.Delivered(at, id, 1)
		d.source.Replayed(id, f.payloadBytes())
	// Any other may have been queued, or have lost the prefix of a mount point.
	case f.topic != "" && f.topic == string(d.published):
		d.source.Forwarded(at, id, f.topic, f.qos)
	default:
		d.source.Delivered(at, id, 1)
	}
	if ok {
		d.account(at, line.verb, id, f)
	}
}

// ask reads "FILTER (QoS n)" or, from 2.1, "FILTER (denied)".
func (d *debugReader) ask(at time.Time, text string) {
	if d.subscriber == "" {
		d.will = strings.Clone(text) // or an unsubscribe's filter, which no CONNACK follows
		return
	}
	d.settle()
	if filter, ok := strings.CutSuffix(text, " (denied)"); ok {
		d.refuse(request{at, d.subscriber, filter, nil})
		return
	}
	end := len(text) - len(" (QoS 0)")
	if end > 0 && strings.HasPrefix(text[end:], " (QoS ") && text[end+6]-'0' <= 2 {
		d.asked = &request{at, d.subscriber, strings.Clone(text[:end]), qosLevels[text[end+6]-'0']}
	}
}

// grants takes the line that grants the filter being asked for. Its ID can look like the start of any other line.
func (d *debugReader) grants(at time.Time, text string) bool {
	if d.asked == nil || !strings.HasPrefix(text, d.subscriber+" ") {
		return false
	}
	r, ok := asSubscribe(text, len(d.subscriber))
	if !ok || !strings.HasSuffix(r.filter, d.asked.filter) {
		return false
	}
	d.source.Subscribed(at, evidence.Subscription{Client: r.client, Filter: r.filter, QoS: r.qos})
	d.sawGrant()
	return true
}

// sawGrant settles that the requests with no such line were refused.
func (d *debugReader) sawGrant() {
	d.asked = nil
	d.showsGrants = true
	if d.ungranted == nil {
		return
	}
	for _, r := range d.ungranted {
		d.source.Retract(r.client, r.filter)
		d.refuse(r)
	}
	if len(d.ungranted) < maxUngranted {
		d.source.Withdraw(model.NoGrants, "")
	}
	d.ungranted = nil
}

// settle judges a filter that no line has granted.
func (d *debugReader) settle() {
	r := d.asked
	d.asked = nil
	switch {
	case r == nil:
	case d.showsGrants:
		d.refuse(*r)
	default:
		d.source.MayHold(r.at, evidence.Subscription{
			Client: r.client, Filter: r.filter, QoS: r.qos,
			Note: "The log shows the request, but needs `log_type subscribe` to show that it was granted.",
		})
		d.source.Gap(model.Gap{Code: model.NoGrants, Affects: model.Refusals})
		if len(d.ungranted) < maxUngranted {
			d.ungranted = append(d.ungranted, *r)
		}
	}
}

// refuse supplies the code that Mosquitto sends; it tells an MQTT 3.1 client that all went well.
func (d *debugReader) refuse(r request) {
	refusal := evidence.SubscribeRefusal{Client: r.client, Filter: r.filter}
	switch d.source.Connection(r.client).Protocol {
	case "5":
		refusal.Code = new(wire.NotAuthorized)
	case "3.1.1":
		refusal.Code = new(wire.Unspecified)
	}
	d.source.SubscribeRefused(r.at, refusal)
	d.refusals = true
}

// forgetRequest is for when the lines about it cannot be trusted.
func (d *debugReader) forgetRequest() {
	d.subscriber = ""
	d.asked = nil
}

// reconfigured is for when the log types may have changed. What was not seen granted before stays unknown.
func (d *debugReader) reconfigured() {
	d.showsGrants = false
	if d.ungranted != nil {
		d.ungranted = nil
		d.source.Withdraw(model.NoGrants, "")
		d.source.Break(time.Time{}, model.NoGrants, "")
	}
}
