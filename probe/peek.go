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
	if want == nil {
		return
	}
	for i := range batch {
		m := &batch[i]
		if !topic.Match(want.path, m.Name()) {
			continue
		}
		first := p.peek.CompareAndSwap(want, nil) // another lane may have one too
		if first {
			start := m.Payload[:min(len(m.Payload), maxPeek)]
			want.found <- Message{Topic: string(m.Topic), Payload: bytes.Clone(start), Size: int(m.PayloadLen)}
		}
		return
	}
}

// wantPayload says which payloads to gather when a read cuts them.
func (p *Probe) wantPayload(name []byte) bool {
	if isBrokers(name) || sparkplug.Is(name) {
		return true
	}
	want := p.peek.Load()
	return want != nil && topic.Match(want.path, string(name))
}
