package sysreader

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"mqttaudit/internal/evidence"
)

// apiListing is what one poll found.
type apiListing struct {
	evidence.Listing
	at time.Time // when its first request was made
}

// blind notes, as a sentence, something that this API never shows this login.
func (l *apiListing) blind(format string, args ...any) {
	l.Omit(fmt.Sprintf(format, args...))
}

// cut notes, as a sentence, that rows are missing which other polls may have had.
func (l *apiListing) cut(format string, args ...any) {
	l.blind(format, args...)
	l.Short = true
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
