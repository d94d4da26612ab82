package sockets

import (
	"net/netip"
	"time"
)

// Reading is the counters of the broker's connections at one moment. It leaves out
// the auditor's own, and those of the last second, which may be its own.
type Reading struct {
	At          time.Time
	Connections []Connection
}

// Connection is one TCP connection, from the broker's side. Its bytes are counted since it began.
type Connection struct {
	// Cookie is the kernel's number for it, which no other connection gets before a reboot.
	Cookie uint64
	// Name is what the evidence calls it: as a rule, its peer's address.
	Name     string
	Listener Listener
	Peer     netip.AddrPort
	// Written includes the Queued bytes, which the peer has not yet acknowledged.
	Written, Queued uint64
	Received        uint64
}

// Attributor works out what connections are sent and what they publish, and
// states it to the source's Evidence under each connection's Name.
type Attributor interface {
	// Attribute may keep the reading. The next is not taken until it returns.
	Attribute(Reading)
}

// counter reads the kernel's counters.
type counter interface {
	// read calls f for each established connection of some listeners, without its Name.
	// While connections come and go, the kernel may skip one or give it twice.
	read(listeners []Listener, f func(Connection)) error
	// scope is the boot and the network namespace that the cookies belong to; empty if it is not known.
	scope() string
	Close() error
}
