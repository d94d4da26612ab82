package emqx

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/topic"
	"mqttaudit/sysreader/adminapi"
)

const queuePrefix = "$queue/"

// unmount gives a filter as its client sent it. The API has the mount point in it, after any share prefix.
func unmount(sub evidence.Subscription, mount string) evidence.Subscription {
	path := topic.Path(sub.Filter)
	if own, mounted := strings.CutPrefix(path, mount); mount != "" && mounted && own != "" {
		sub.Filter = strings.TrimSuffix(sub.Filter, path) + own
		sub.Mount = mount
	}
	return sub
}

// resolveQueues finds what $queue/ filters match. From 6.1.1 they are $queue/NAME/FILTER, but only while message queues are on.
func (a *lister) resolveQueues(ctx context.Context, c *adminapi.Client, subs []evidence.Subscription) {
	isQueue := func(sub evidence.Subscription) bool { return strings.HasPrefix(sub.Filter, queuePrefix) }
	if !a.version.from(6, 1, 1) || !slices.ContainsFunc(subs, isQueue) {
		return
	}
	err := c.Get(ctx, "/queues?limit=1", new(any))
	if adminapi.StatusOf(err) == http.StatusServiceUnavailable { // they are off
		return
	}
	for i := range subs {
		sub := &subs[i]
		if !isQueue(*sub) {
			continue
		}
		_, sub.Path, _ = strings.Cut(strings.TrimPrefix(sub.Filter, queuePrefix), "/")
		if err != nil || sub.Path == "" {
			sub.Path = sub.Filter // which no branch measures
			sub.Note = "It may name a message queue, whose topics are not known."
		}
	}
}
