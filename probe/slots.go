package probe

import (
	"context"
	"errors"
	"time"

	"mqttaudit/internal/model"
)

const (
	// spareSlots is how many of a listener's slots must stay free for the auditor to have more than one connection.
	spareSlots = 5
	// usualConnections is for $SYS, the branches, the sampler and a mark.
	usualConnections = 4
	slotCheckEvery   = 5 * time.Second
)

// ErrNoSlot is why the auditor did not connect to a listener that is nearly full.
var ErrNoSlot = errors.New("the listener is close to its max_connections, and the auditor leaves the last slot free")

// leavesFree reports whether some more connections would leave enough of the listener's slots free.
func (e *Endpoint) leavesFree(connections, slots int) bool {
	return e.FreeSlots == nil || e.FreeSlots()-connections >= slots
}

// useOneConnection is for a listener that is nearly full. Call it before the probe has started.
func (p *Probe) useOneConnection() {
	p.single = true
	p.record.self.Gap(model.Gap{Code: model.NoSlot})
}

// stayingOut is the gap while the auditor has no connection, for want of a slot.
var stayingOut = model.Gap{Code: model.NoSlot, Affects: model.AllFacts}

// stayOut is for a listener that has only its last slot left. Call it before the probe has started.
func (p *Probe) stayOut() {
	p.single = true
	p.Store.Reached(p.Endpoint.String(), p.Endpoint.Username, "", nil)
	p.record.self.Gap(stayingOut)
}

// awaitSlot connects once there is room, or returns when the context ends.
func (p *Probe) awaitSlot(ctx context.Context) {
	for !p.Endpoint.leavesFree(1, 1) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(slotCheckEvery):
		}
	}
	p.data.reconnect(ctx, firstBackoff)
	over := stayingOut
	over.Over, over.Ended = true, time.Now()
	p.record.self.Gap(over)
}

// hasSpareSlot reports whether there is room for a connection that the auditor can do without.
func (p *Probe) hasSpareSlot() bool {
	if p.Endpoint.leavesFree(1, spareSlots) {
		return true
	}
	p.record.self.Gap(model.Gap{Code: model.NoSlot})
	return false
}
