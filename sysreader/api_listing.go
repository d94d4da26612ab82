package sysreader

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
)

// apiListing is what one poll found.
type apiListing struct {
	model.Listing
	at time.Time // when its first request was made
	// refusals is the broker's count of refused subscribes; nil if it is not known.
	refusals *int64
}

// blind notes, as a sentence, something that this API never shows this login.
func (l *apiListing) blind(format string, args ...any) {
	l.Omits = strings.TrimSpace(l.Omits + " " + fmt.Sprintf(format, args...))
}

// cut notes, as a sentence, that rows are missing which other polls may have had.
func (l *apiListing) cut(format string, args ...any) {
	l.blind(format, args...)
	l.Short = true
}

// lacksAuditor reports whether one of the auditor's connections was subscribed
// throughout the poll, and yet has no subscription in it. Filters are not
// compared, because brokers translate them or put a prefix on them.
func (l *apiListing) lacksAuditor(now *model.Snapshot) bool {
	own := map[string]string{} // addresses by ID
	for i := range now.Subscriptions {
		if s := &now.Subscriptions[i]; s.Self && !s.Presumed && s.Since.Before(l.at) {
			own[s.Client] = now.Client(s.Client).Address
		}
	}
	for id, address := range own {
		alias := id // a broker may replace the ID with the user name
		for i := range l.Clients {
			if address != "" && l.Clients[i].Address == address {
				alias = l.Clients[i].Name()
			}
		}
		found := false
		for i := range l.Subscriptions {
			found = found || l.Subscriptions[i].Client == id || l.Subscriptions[i].Client == alias
		}
		if !found {
			return true
		}
	}
	return false
}

// peerAddress is ip:port, or as much of it as is known.
func peerAddress(ip string, port int) string {
	if ip == "" || port == 0 {
		return ip
	}
	if parsed := net.ParseIP(ip); parsed != nil {
		ip = parsed.String() // as a capture writes an IPv4-mapped address
	}
	return net.JoinHostPort(ip, strconv.Itoa(port))
}

// protocolOfLevel names a CONNECT's protocol level; bridges set its top bit.
func protocolOfLevel(level int) string {
	switch level &^ 0x80 {
	case 3:
		return "3.1"
	case 4:
		return "3.1.1"
	case 5:
		return "5"
	}
	return ""
}

// fromMillis is the zero time for zero.
func fromMillis(ms int64) time.Time {
	if ms <= 0 || ms > maxMillis {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// maxMillis is in the year 9999, the last that JSON can hold.
const maxMillis = 253_000_000_000_000

// grantedQoS is nil for anything but a QoS.
func grantedQoS(qos *int) *int {
	if qos == nil || *qos < 0 || *qos > 2 {
		return nil
	}
	return qos
}
