package probe

import (
	"context"
	"net"
	"time"

	"github.com/eclipse/paho.golang/paho/log"
)

const (
	pingEvery = 3 * time.Second
	// deadAfter is how long a broker may be silent, though pinged at the usual pace.
	deadAfter = 8 * time.Second
)

// pinger replaces paho's, which cannot see the messages and so would take a
// backlog for a dead connection.
type pinger struct {
	tap   *tap
	every time.Duration
}

func (p pinger) Run(ctx context.Context, _ net.Conn, keepAlive uint16) error {
	every := p.every
	if keepAlive > 0 { // the broker may have shortened it
		every = min(every, time.Duration(keepAlive)*time.Second)
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		pauses.check() // the silence may be this process's own
		if p.tap.silence() > p.every+deadAfter-pingEvery && !p.tap.leaving.Load() {
			return errSilent
		}
		p.tap.ping()
	}
}

func (pinger) PacketSent()         {}
func (pinger) PacketReceived()     {}
func (pinger) PingResp()           {}
func (pinger) SetDebug(log.Logger) {}
