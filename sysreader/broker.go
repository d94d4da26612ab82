// Package sysreader reads what a broker says about its clients: on $SYS, in its
// log, in its saved state and through its admin API. Each product has one file,
// or a few that share its name, and registers itself there.
package sysreader

import (
	"slices"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
)

// product is one kind of broker. Any reader may be nil.
type product struct {
	name string
	// advice leaves empty what is the same as for any broker.
	advice model.Advice
	// ignoresShare marks one that grants $share/… and delivers nothing.
	ignoresShare bool
	// limitsInFlight marks one whose defaults limit a client that sets no Receive Maximum.
	limitsInFlight bool
	// queuePrefix marks one that knows $queue/ and $exclusive/.
	queuePrefix bool
	// topics returns a reader that reports whether a message was this product's.
	topics func(*Sys) func(message) bool
	// filters replaces $SYS/# for a host that is this product's, and is nil for others.
	filters func(host string) []string
	// log returns a reader that reports whether a line is in this product's
	// format. The first product to claim a line gets the rest of the file.
	log func(*evidence.Source) func(logLine) bool
	// api describes its admin API.
	api *adminAPI
}

// logLine is a line of a broker's log, without a journal's or container's prefix.
type logLine struct {
	text string // points into a buffer: clone what is kept. evidence.Source clones names itself.
	// time gives the time to record for the line, from the line's own timestamp
	// or the zero time. It reports false for a line that is to be left out.
	time func(own time.Time) (time.Time, bool)
}

var products []*product

func register(p *product) { products = append(products, p) }

// IgnoresShare reports whether a product grants a shared subscription and delivers nothing.
func IgnoresShare(name string) bool {
	return slices.ContainsFunc(products, func(p *product) bool { return p.name == name && p.ignoresShare })
}

// LacksQueuePrefix reports whether a product is known, and knows neither $queue/ nor $exclusive/.
func LacksQueuePrefix(name string) bool {
	return name != "" && slices.ContainsFunc(products, func(p *product) bool { return p.name == name && !p.queuePrefix })
}

// identify records which product the broker is.
func (p *product) identify(store *evidence.Store, version string) {
	store.Identify(evidence.Product{Name: p.name, Version: version, LimitsInFlight: p.limitsInFlight, Advice: p.advice})
}
