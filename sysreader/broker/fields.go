package broker

import (
	"encoding/json"
	"net"
	"strconv"
	"time"
)

// Lenient is a field that brokers fill with another type where it has no value,
// such as "undefined" for a number or [] for an object.
type Lenient[T any] struct{ Value T }

func (l *Lenient[T]) UnmarshalJSON(data []byte) error {
	var value T
	if json.Unmarshal(data, &value) == nil {
		l.Value = value
	}
	return nil
}

// PeerAddress is ip:port, or as much of it as is known.
func PeerAddress(ip string, port int) string {
	if ip == "" || port == 0 {
		return ip
	}
	if parsed := net.ParseIP(ip); parsed != nil {
		ip = parsed.String() // as a capture writes an IPv4-mapped address
	}
	return net.JoinHostPort(ip, strconv.Itoa(port))
}

// ProtocolOfLevel names a CONNECT's protocol level; bridges set its top bit.
func ProtocolOfLevel(level int) string {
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

// FromMillis is the zero time for zero.
func FromMillis(ms int64) time.Time {
	if ms <= 0 || ms > maxMillis {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// maxMillis is in the year 9999, the last that JSON can hold.
const maxMillis = 253_000_000_000_000

// GrantedQoS is nil for anything but a QoS.
func GrantedQoS(qos *int) *int {
	if qos == nil || *qos < 0 || *qos > 2 {
		return nil
	}
	return qos
}
