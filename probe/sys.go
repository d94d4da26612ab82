package probe

import (
	"bytes"
	"context"

	"mqttaudit/internal/wire"
)

// SysReader takes what the broker publishes about itself.
type SysReader interface {
	// Message gets slices that are valid only during the call.
	Message(*wire.Publish)
	// Listening says that messages flow from now on, or no longer do.
	Listening(on bool)
}

// subscribeSys has a connection of its own, so that data cannot crowd it out.
func (p *Probe) subscribeSys(ctx context.Context, l *link) error {
	read := func(batch []wire.Publish) {
		for i := range batch {
			p.Sys.Message(&batch[i])
		}
	}
	c, err := l.open(ctx, Receiver{Publishes: read, WantPayload: isBrokers})
	if err != nil {
		return err
	}
	return p.askSys(ctx, l, c)
}

func (p *Probe) askSys(ctx context.Context, l *link, c *Conn) error {
	l.onLoss = func() {
		p.Sys.Listening(false)
		p.Store.BrokerLost()
	}
	p.Sys.Listening(true)
	for _, path := range p.SysFilters {
		a, err := p.ask(ctx, c, Request{Path: path, Retained: true})
		if err != nil {
			return err
		}
		p.record.withheld(a.branch(path))
	}
	return nil
}

// isBrokers reports whether a topic is the broker's own, and so is no traffic.
func isBrokers(name []byte) bool {
	if len(name) == 0 || name[0] != '$' {
		return false
	}
	return bytes.HasPrefix(name, []byte("$SYS/")) || bytes.HasPrefix(name, []byte("$aws/events/"))
}
