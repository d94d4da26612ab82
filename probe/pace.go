package probe

import (
	"context"
	"maps"
	"sync"
	"time"
)

// pacer keeps the requests that have one key a time apart.
type pacer struct {
	mu   sync.Mutex
	next map[string]time.Time
}

// wait returns when it is the key's turn, or with the context's error.
func (p *pacer) wait(ctx context.Context, key string, every time.Duration) error {
	delay := p.reserve(key, every, time.Now())
	if delay == 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}

func (p *pacer) reserve(key string, every time.Duration, now time.Time) (delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next == nil {
		p.next = map[string]time.Time{}
	}
	maps.DeleteFunc(p.next, func(_ string, at time.Time) bool { return !at.After(now) })
	if at, waiting := p.next[key]; waiting {
		delay = at.Sub(now)
	}
	p.next[key] = now.Add(delay + every + every/10) // the broker times them as they arrive
	return delay
}
