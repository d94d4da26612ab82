package probe

import (
	"errors"

	"mqttaudit/internal/model"
)

const (
	// spareSlots is how many of a listener's slots must stay free for the auditor to have more than one connection.
	spareSlots = 5
	// usualConnections is for $SYS, the branches, the sampler and a mark.
	usualConnections = 4
)

var errNoSlot = errors.New("the listener is close to its max_connections, and the auditor leaves the last slot free")

// leavesFree reports whether some more connections would leave enough of the listener's slots free.
func (e *Endpoint) leavesFree(connections, slots int) bool {
	return e.FreeSlots == nil || e.FreeSlots()-connections >= slots
}

// useOneConnection is for a listener that is nearly full. Call it before the probe has started.
func (p *Probe) useOneConnection() {
	p.single = true
	p.record.self.Gap(model.Gap{Code: model.NoSlot})
}

// hasSpareSlot reports whether there is room for a connection that the auditor can do without.
func (p *Probe) hasSpareSlot() bool {
	p.mu.Lock()
	endpoint := p.Endpoint
	p.mu.Unlock()
	if endpoint.leavesFree(1, spareSlots) {
		return true
	}
	p.record.self.Gap(model.Gap{Code: model.NoSlot})
	return false
}
