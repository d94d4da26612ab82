// Package sockets reads the kernel's byte counters for a broker's connections.
package sockets

import "net/netip"

// Place is where a broker's connections are.
type Place struct {
	// PID is the broker's process, whose network namespace has them. Zero means the auditor's namespace.
	PID       int
	Listeners []Listener
}

// Listener is a port of the broker. TLS and WebSocket are false if they are not known.
type Listener struct {
	Port uint16
	// Address, if set, is the one that it is bound to. Another program may have the same port on another.
	Address        netip.Addr
	TLS, WebSocket bool
}

// accepts reports whether a connection to a local address is the listener's.
func (l Listener) accepts(local netip.AddrPort) bool {
	anyAddress := !l.Address.IsValid() || l.Address.IsUnspecified()
	return l.Port == local.Port() && (anyAddress || l.Address.Unmap().WithZone("") == local.Addr())
}
