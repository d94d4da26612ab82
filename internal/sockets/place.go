// Package sockets reads the kernel's byte counters for a broker's connections.
package sockets

// Place is where a broker's connections are.
type Place struct {
	// PID is the broker's process, whose network namespace has them.
	PID       int
	Listeners []Listener
}

// Listener is a port of the broker. TLS and WebSocket are false if they are not known.
type Listener struct {
	Port           uint16
	TLS, WebSocket bool
}
