// Package host finds a broker on this machine: its process, its listeners and its files.
// It reads what the kernel shows of processes, and connects to nothing.
package host

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"mqttaudit/sysreader/broker"
)

// Why Find has no broker.
var (
	ErrNotFound    = errors.New("no Mosquitto or EMQX is running on this machine")
	ErrUnsupported = errors.New("only on Linux can mqttaudit find the broker and its files itself")
)

// SeveralError names each broker, when there is more than one and no URL to choose by.
type SeveralError []string

func (e SeveralError) Error() string {
	return "several brokers run on this machine; name one by its URL: " + strings.Join(e, "; ")
}

// Query says which broker to find.
type Query struct {
	// URL, if set, is where it listens. It is from address.Parse.
	URL *url.URL
	// Config, if set, is used in place of the process's own configuration.
	Config *broker.ConfigPlace
	// HasUsername and HasCertificate are what the auditor can log in with.
	HasUsername, HasCertificate bool
	// WantsTLS is set if the user named any certificate.
	WantsTLS bool
}

// Dialer opens a connection.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Broker is what was found. One with no Program has only a PID and the listener that was asked for.
type Broker struct {
	Program *broker.Program
	// PID is its process; zero if that is hidden from this user.
	PID int
	// Owner is the user that it runs as. Unless it is Trusted, it may only pose as a broker.
	Owner   string
	Trusted bool

	Listeners []Listener
	// Chosen is the listener behind the query's URL, or else the best for the auditor. It is nil if none can be reached.
	Chosen *Listener
	// Certificate is the one that the configuration names for that listener, if it can be read.
	Certificate *x509.Certificate
	// Dial is set if the query had no URL, and the listeners are in another network namespace.
	Dial Dialer
	// API is its admin API, if that can be reached. DialAPI is set if it is in another network namespace.
	API     *Listener
	DialAPI Dialer

	Config *broker.ConfigPlace
	// ConfigUnread is set if that could not be read in full.
	ConfigUnread bool
	// Log is the newest part of its log, as a path for sysreader.OpenLog; empty if there is none to read.
	Log string
	// OlderLogs is its other parts, where their names do not tell that.
	OlderLogs []string
	// DeniedLog names a log that is closed to this user, and LogError is why one cannot be read otherwise.
	DeniedLog string
	LogError  error
	// Files is all that its configuration names, as this process reaches them.
	Files []string
	// NeedsRoot names what else is there, but closed to this user.
	NeedsRoot []string
}

// Listener is a port that the broker listens on.
type Listener struct {
	broker.ConfigListener
	// At is an address of it, in the broker's network namespace.
	At netip.AddrPort
	// Bound is all of its addresses. Another program may have the same port on others.
	Bound []netip.Addr
}

// URL is the way to connect to the listener.
func (l Listener) URL() string {
	scheme := "mqtt"
	switch {
	case l.HTTP:
		scheme = "http"
	case l.WebSocket:
		scheme = "ws"
	}
	if l.TLS {
		scheme += "s"
	}
	return (&url.URL{Scheme: scheme, Host: l.At.String(), Path: l.Path}).String()
}
