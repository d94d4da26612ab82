// Package address reads a broker's address as people type it.
package address

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

var schemes = map[string]struct{ name, port string }{
	"mqtt": {"mqtt", "1883"}, "tcp": {"mqtt", "1883"},
	"mqtts": {"mqtts", "8883"}, "ssl": {"mqtts", "8883"}, "tls": {"mqtts", "8883"},
	"ws": {"ws", "80"}, "wss": {"wss", "443"},
}

// Parse completes a broker address with its scheme and port. Its errors
// never repeat the address, which may hold a password.
func Parse(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "mqtt://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || hasUnescapedPassword(u) {
		return nil, errors.New("the broker address is not like mqtt://host:1883 (put an IPv6 address in brackets, and a password in MQTTAUDIT_PASSWORD)")
	}
	scheme, ok := schemes[u.Scheme]
	if !ok {
		return nil, fmt.Errorf("%s:// is not an MQTT address: use mqtt://, mqtts://, ws:// or wss://", u.Scheme)
	}
	u.Scheme = scheme.name
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), scheme.port)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
		return nil, errors.New("the broker's port must be 1 to 65535")
	}
	if !IsWebSocket(u) && (len(u.Path) > 1 || u.Fragment != "") {
		return nil, errors.New("an MQTT address has no path: name topics with -t, or use ws:// for a WebSocket")
	}
	return u, nil
}

// hasUnescapedPassword spots a password with a / ? or # in it, whose first part was taken for the port.
func hasUnescapedPassword(u *url.URL) bool {
	return u.User == nil && strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

// IsWebSocket reports whether a parsed address is ws:// or wss://.
func IsWebSocket(u *url.URL) bool { return strings.HasPrefix(u.Scheme, "ws") }

// Host is the HTTP Host of a parsed address, which leaves a default port out.
func Host(u *url.URL) string { return strings.TrimSuffix(u.Host, ":"+schemes[u.Scheme].port) }
