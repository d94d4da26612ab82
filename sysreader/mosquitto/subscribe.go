package mosquitto

import (
	"iter"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

// A subscribe line is "ID QOS FILTER", and an unsubscribe line "ID FILTER". Nothing
// is quoted, IDs and filters may hold spaces, and in a file nothing tells the two
// kinds apart. So a line is matched against the IDs that are connected.

// reading is one way to read such a line. An unsubscribe has no QoS.
type reading struct {
	client, filter string
	qos            *int
}

var qosLevels = [...]*int{new(0), new(1), new(2)}

// spaces yields each place at which an ID could end.
func spaces(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 1; i < len(text)-1; i++ {
			if text[i] == ' ' && !yield(i) {
				return
			}
		}
	}
}

// asSubscribe reads the line with an ID that ends at a space, if a QoS and a filter follow.
func asSubscribe(text string, end int) (reading, bool) {
	rest := text[end+1:]
	if len(rest) < len("0 a") || rest[0] < '0' || rest[0] > '2' || rest[1] != ' ' {
		return reading{}, false
	}
	return reading{text[:end], rest[2:], qosLevels[rest[0]-'0']}, true
}

// readings lists what a line can mean, of these kinds, from a client that is connected.
func (l *logReader) readings(text string, kinds evidence.Events) []reading {
	var list []reading
	// Giving up a filter that is not held changes nothing. It counts only for the
	// longest ID, or "line a 0 x" could be from a client called "line" as well.
	var idle reading
	for end := range spaces(text) {
		if c := l.source.Connection(text[:end]); !c.Known || !c.Online {
			continue
		}
		idle = reading{}
		subscribe, isSubscribe := asSubscribe(text, end)
		isSubscribe = isSubscribe && kinds&evidence.Subscribes != 0
		if isSubscribe {
			list = append(list, subscribe)
		}
		unsubscribe := reading{client: text[:end], filter: text[end+1:]}
		switch {
		case kinds&evidence.Unsubscribes == 0:
		case l.source.Holds(unsubscribe.client, unsubscribe.filter):
			list = append(list, unsubscribe)
		case !isSubscribe:
			idle = unsubscribe
		}
	}
	if idle.client != "" {
		list = append(list, idle)
	}
	return list
}

// guesses is readings for a client whose connect was not in sight. Unless the
// kind of line is known, the line must look like nothing else.
func guesses(text string, kinds evidence.Events) []reading {
	certain := kinds != eitherKind
	var list []reading
	for end := range spaces(text) {
		r, ok := asSubscribe(text, end)
		if ok && kinds&evidence.Subscribes != 0 && (certain || r.plausible()) {
			list = append(list, r)
		}
	}
	id, filter, _ := strings.Cut(text, " ")
	twoWords := id != "" && filter != "" && !strings.Contains(filter, " ")
	if twoWords && kinds&evidence.Unsubscribes != 0 && (certain || topic.HasWildcard(filter)) {
		list = append(list, reading{client: id, filter: filter})
	}
	return list
}

// plausible tells a subscribe from a message such as "Warning: 2 files in /etc/mosquitto".
func (r reading) plausible() bool {
	return strings.ContainsAny(r.filter, "/+#") && !strings.Contains(r.filter, " ") && !strings.Contains(r.client, ": ") && !strings.HasSuffix(r.client, ":")
}

// clientLine reads a line as one of these kinds, and returns the kind that it was, if any.
func (l *logReader) clientLine(at time.Time, text string, kinds evidence.Events) evidence.Events {
	list := l.readings(text, kinds)
	// In a file, "hmi 1 site/#" may also be an unsubscribe by a client called "hmi 1".
	guessed := list == nil && kinds == evidence.Subscribes|evidence.Unsubscribes
	if list == nil {
		list = guesses(text, kinds)
	}
	switch {
	case list == nil:
		return 0
	case len(list) > 1:
		l.ambiguous(at, text, list)
		return kinds
	case list[0].qos != nil:
		r := list[0]
		l.source.Subscribed(at, evidence.Subscription{Client: r.client, Filter: r.filter, QoS: r.qos, Presumed: guessed})
		return evidence.Subscribes
	case l.dynsec:
		l.source.AskedToUnsubscribe(at, list[0].client, list[0].filter)
	default:
		l.source.Unsubscribed(at, list[0].client, list[0].filter)
	}
	return evidence.Unsubscribes
}

// ambiguous ends nothing, and presumes the last reading that is a subscribe.
func (l *logReader) ambiguous(at time.Time, text string, list []reading) {
	l.source.Break(at, model.LineAmbiguous, text)
	for _, r := range slices.Backward(list) {
		if r.qos != nil {
			l.source.MayHold(at, evidence.Subscription{Client: r.client, Filter: r.filter, QoS: r.qos})
			return
		}
	}
}
