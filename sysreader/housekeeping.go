package sysreader

import (
	"strings"
	"sync/atomic"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader/broker"
)

// Housekeeping tells a broker's own topics from the site's, where # matches both. It is safe for concurrent use.
type Housekeeping struct {
	seen atomic.Pointer[broker.Product]
}

// Has reports whether a topic is a broker's own. It takes no lock.
func (h *Housekeeping) Has(name string) bool {
	for _, p := range products {
		if p.Housekeeping != "" && strings.HasPrefix(name, p.Housekeeping) {
			h.seen.Store(p)
			return true
		}
	}
	return false
}

// Identify names the broker after the topics that were seen, unless it is known: a bridge can bring them too.
func (h *Housekeeping) Identify(store *evidence.Store) {
	if p := h.seen.Load(); p != nil && store.Product() == "" {
		p.Identify(store, "")
	}
}
