package sysreader

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/wire"
)

// mosquittoFileLog adds what only a log file has: lines of every type mixed
// together, and with `log_type all` the debug lines.
type mosquittoFileLog struct {
	*mosquittoLog
	recognised bool
	padded     bool
	dynsec     bool // dynamic security is loaded
	doubtful   int  // unsubscribes that it may have denied
	debugging  bool // debug lines are known to be on
	refusals   bool // some client has been refused

	subscriber string   // whose SUBSCRIBE is being handled
	asked      *request // its latest filter, until it is granted
	// Retained messages follow the latest SUBSCRIBE; later ones only keep the flag.
	lastSubscriber string
	subscribedAt   time.Time
	// unsettled is filters with no line that grants them, in a log that has not
	// yet shown whether it has such lines.
	unsettled []request
}

type request struct {
	at             time.Time
	client, filter string
	qos            *int // nil if the line says that it was denied
}

const (
	maxUnsettled = 10_000
	noSubscribes = "it has no subscribe lines, so it names clients but not their filters. For that, set `log_type error`, `log_type warning`, " +
		"`log_type notice`, `log_type information`, `log_type subscribe` and `log_type unsubscribe`"
)

func mosquittoFile(state *model.State, source *model.Source) func(logLine) bool {
	l := &mosquittoFileLog{mosquittoLog: newMosquittoLog(state, source)}
	l.stamps.latest = time.Now()
	return func(line logLine) bool {
		own, text := l.stamps.cut(line.text)
		at, wanted := line.time(own)
		if !wanted {
			return l.stamps.width > 0
		}
		// Text copied from a terminal is padded. Otherwise a filter's last space is its own.
		if l.padded = l.padded || strings.HasPrefix(text, "New c") && strings.HasSuffix(text, " "); l.padded {
			text = strings.TrimRight(text, " ")
		}
		had := l.subscribes
		ours := l.read(at, text)
		if ours && !l.recognised {
			l.recognised = true
			mosquitto.identify(state, "")
			source.Gap(model.GapPartial, noSubscribes)
		}
		if l.subscribes && !had {
			source.Gap(model.GapPartial, "")
		}
		return ours
	}
}

func (l *mosquittoFileLog) read(at time.Time, text string) bool {
	// An ID can look like the start of any other line.
	grant := l.asked != nil && strings.HasPrefix(text, l.subscriber) && strings.HasSuffix(text, " "+l.asked.filter)
	switch {
	case !grant && l.debug(at, text):
	case !grant && l.notice(at, text):
		if strings.HasPrefix(text, "Reloading ") || strings.HasPrefix(text, "Config ") {
			l.unsettled, l.debugging = nil, false
		}
	case l.subscribe(at, text, false):
		l.asked = nil
		for _, r := range l.unsettled {
			l.source.Unsubscribed(r.at, r.client, r.filter)
			l.refuse(r)
		}
		if l.unsettled != nil {
			l.unsettled = nil
			l.source.Gap(model.GapUnreadable, "")
		}
	case strings.HasPrefix(text, "Loading plugin: "):
		l.dynsec = l.dynsec || strings.Contains(text, "dynamic_security")
	case l.recognised && l.unsubscribe(at, text, false):
		if l.dynsec {
			l.doubtful++
			l.source.Gap(model.GapWithheld, fmt.Sprintf("dynamic security can deny an unsubscribe, and the log shows no difference; %s taken as done, the last being %q",
				show.Plural(l.doubtful, "unsubscribe"), text))
		}
	default:
		return false
	}
	return true
}

// debug reads a line of `log_type debug`, and reports whether it was one.
func (l *mosquittoFileLog) debug(at time.Time, text string) bool {
	if filter := strings.TrimLeft(strings.TrimPrefix(text, "#011"), "\t "); len(filter) < len(text) && !l.startsWithID(text) { // syslog rewrites the tab
		l.ask(at, filter)
		return l.recognised
	}
	verb, rest, _ := strings.Cut(text, " ")
	if verb != "Sending" && verb != "Received" && verb != "Denied" {
		return false
	}
	packet, rest, _ := strings.Cut(rest, " ")
	way, rest, _ := strings.Cut(rest, " ")
	if way != "to" && way != "from" {
		return false
	}
	if !l.debugging {
		l.debugging = true
		l.source.Sees(model.SeesRefusals)
	}
	switch sending := verb == "Sending"; {
	case packet == "PUBLISH":
		id, details := cutFields(rest)
		if sending && strings.HasPrefix(details, "0") { // d1 is a repeat
			l.source.Delivered(at, id, 1)
			if id == l.lastSubscriber && at.Sub(l.subscribedAt) <= time.Second && strings.HasPrefix(details[min(len(details), 7):], "r1") {
				size, _ := strconv.ParseUint(strings.TrimSuffix(details[strings.LastIndexByte(details, '(')+1:], " bytes))"), 10, 32)
				l.source.Replayed(id, size)
			}
		} else if from, to := strings.IndexByte(details, '\''), strings.LastIndexByte(details, '\''); verb == "Denied" && from < to {
			l.source.Denied(model.Denial{Client: id, Topic: details[from+1 : to], Code: wire.NotAuthorized})
		}
	case packet == "SUBSCRIBE" && !sending:
		l.subscriber, l.asked = strings.Clone(rest), nil
		l.lastSubscriber, l.subscribedAt = l.subscriber, at
	case packet == "SUBACK" && sending:
		l.settle()
		l.subscriber = ""
	case packet == "CONNACK" && sending && strings.HasSuffix(rest, ", 0)") && len(rest) > len(" (1, 0)"):
		id := rest[:len(rest)-len(" (1, 0)")]
		l.source.Resumed(at, id, strings.HasSuffix(rest, " (1, 0)"))
		l.source.Delivered(at, id, 0)
	case packet == "PINGREQ" && !sending:
		l.source.Seen(at, rest) // it may have connected before the log begins
		if l.refusals {
			l.source.CarriedOn(rest)
		}
	}
	return true
}

// startsWithID tells an ID that begins with a space from an indented line.
func (l *mosquittoFileLog) startsWithID(text string) bool {
	indent := len(text) - len(strings.TrimLeft(text, " "))
	end := strings.IndexByte(text[indent:], ' ')
	return indent > 0 && end > 0 && l.source.Knows(text[:indent+end])
}

// cutFields splits "ID (d0, q1, …" after its "(d".
func cutFields(text string) (id, fields string) {
	for end := 0; ; end++ {
		i := strings.Index(text[end:], " (d")
		if i < 0 {
			return text, ""
		}
		if end += i; strings.HasPrefix(text[min(end+4, len(text)):], ", q") {
			return text[:end], text[end+3:]
		}
	}
}

// ask reads "FILTER (QoS n)" or, from 2.1, "FILTER (denied)".
func (l *mosquittoFileLog) ask(at time.Time, text string) {
	if l.subscriber == "" {
		return // a will's topic, or an unsubscribe
	}
	l.settle()
	if filter, ok := strings.CutSuffix(text, " (denied)"); ok {
		l.refuse(request{at, l.subscriber, filter, nil})
	} else if i := len(text) - len(" (QoS 0)"); i > 0 && strings.HasPrefix(text[i:], " (QoS ") && text[i+6]-'0' <= 2 {
		l.asked = &request{at, l.subscriber, strings.Clone(text[:i]), qosLevels[text[i+6]-'0']}
	}
}

// settle judges a filter that no line has granted.
func (l *mosquittoFileLog) settle() {
	r := l.asked
	switch l.asked = nil; {
	case r == nil:
	case l.subscribes:
		l.refuse(*r)
	default:
		l.source.Subscribed(r.at, model.Subscription{Client: r.client, Filter: r.filter, QoS: r.qos, Presumed: true,
			Note: "The log shows the request, but needs `log_type subscribe` to show that it was granted."})
		l.source.Gap(model.GapUnreadable, "it shows requests to subscribe, but without `log_type subscribe` not which were granted")
		if len(l.unsettled) < maxUnsettled {
			l.unsettled = append(l.unsettled, *r)
		}
	}
}

// refuse supplies the code that Mosquitto sends; it tells an MQTT 3.1 client that all went well.
func (l *mosquittoFileLog) refuse(r request) {
	var code *wire.Code
	l.source.Describe(r.at, r.client, func(c *model.Client) {
		code = map[string]*wire.Code{"5": new(wire.NotAuthorized), "3.1.1": new(wire.Unspecified)}[c.Protocol]
	})
	l.source.Refused(r.at, r.client, r.filter, code)
	l.refusals = true
}
