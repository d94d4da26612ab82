package probe

import (
	"bytes"
	"context"

	"mqttaudit/internal/sparkplug"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// maxPeek is the most of a payload that Peek returns.
const maxPeek = 16 << 10

// Message is one message, for a person to look at.
type Message struct {
	Topic   string
	Payload []byte // perhaps only its start
	Size    int
}

type peek struct {
	path  string
	found chan Message
}

// Peek waits for the next live message on the branches that matches a path.
func (p *Probe) Peek(ctx context.Context, path string) (Message, error) {
	want := &peek{path, make(chan Message, 1)}
	p.peek.Store(want)
	defer p.peek.CompareAndSwap(want, nil)
	select {
	case m := <-want.found:
		return m, nil
	case <-ctx.Done():
		return Message{}, ctx.Err()
	}
}

func (p *Probe) offer(batch []wire.Publish) {
	want := p.peek.Load()
	for i := 0; want != nil && i < len(batch); i++ {
		if m := &batch[i]; topic.Match(want.path, m.Name()) && p.peek.CompareAndSwap(want, nil) {
			want.found <- Message{string(m.Topic), bytes.Clone(m.Payload[:min(len(m.Payload), maxPeek)]), int(m.PayloadLen)}
		}
	}
}

// wantPayload says which payloads to gather when a read cuts them.
func (p *Probe) wantPayload(name []byte) bool {
	want := p.peek.Load()
	return isBrokers(name) || sparkplug.Is(name) || want != nil && topic.Match(want.path, string(name))
}
