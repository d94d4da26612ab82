package sysreader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const (
	firstPollInterval = 2 * time.Second
	lastPollInterval  = 15 * time.Second
	// pollRestRatio keeps the broker's API busy for a tenth of the time at most.
	pollRestRatio = 9
	// pollTimeout allows for an API that takes a request per client.
	pollTimeout = 5 * time.Minute
	// lastPollTimeout is how long the end of an audit waits for a poll, on top of what one takes.
	lastPollTimeout = 10 * time.Second
	// settleTime is the wait before a doubtful listing is taken again.
	settleTime = 300 * time.Millisecond
	// maxRetaken is the longest that such a listing may have taken, so that both fit into one poll.
	maxRetaken = time.Minute
)

// APIOptions says where an admin API is.
type APIOptions = adminapi.Options

// API polls a broker's admin API, with GET requests only.
type API struct {
	store  *evidence.Store
	source *evidence.Source

	mu      sync.Mutex
	client  *adminapi.Client
	product *broker.Product // nil until recognised
	list    adminapi.Lister
	took    time.Duration
	polled  bool
	partial bool // the last listing omitted something
}

// NewAPI makes no request, and fails only for a bad URL.
func NewAPI(store *evidence.Store, o APIOptions) (*API, error) {
	client, err := adminapi.NewClient(o)
	if err != nil {
		return nil, err
	}
	return &API{store: store, source: store.Source("api", evidence.Poll), client: client}, nil
}

// Load takes one listing. A failure is also recorded as a gap, until a poll succeeds.
func (a *API) Load(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	began := time.Now()
	err := a.poll(ctx)
	switch {
	case err == nil:
		a.source.Withdraw(model.SourceFailed, "")
		a.took = time.Since(began)
	case a.polled && errors.Is(ctx.Err(), context.Canceled): // the audit is ending, with a poll of its own
		return ctx.Err()
	default:
		err = fmt.Errorf("the API at %s: %w", a.client.Host(), err)
		a.source.Gap(model.Gap{Code: model.SourceFailed, Affects: model.StateFacts | model.Drops, Cause: err.Error()})
		a.source.Interrupted()
	}
	a.polled = true
	return err
}

// Follow polls until the context ends, often at first and then less so. It then
// polls once more, so that the result is of the audit's end.
func (a *API) Follow(ctx context.Context) {
	interval := firstPollInterval
	for pauseFor(ctx, max(interval, pollRestRatio*a.lastTook())) {
		_ = a.Load(ctx) // a failure is recorded as a gap
		interval = min(2*interval, lastPollInterval)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastPollTimeout+2*a.lastTook())
	defer cancel()
	_ = a.Load(ctx)
}

// Close has nothing to do, as no connection stays open between polls.
func (a *API) Close() {}

// lastTook is how long the last poll that worked took.
func (a *API) lastTook() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.took
}

// pauseFor reports false if the context ended first.
func pauseFor(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (a *API) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	defer a.client.CloseIdleConnections() // NanoMQ allows two connections in all
	if a.product == nil {
		if err := a.recognise(ctx); err != nil {
			return err
		}
	}
	l, err := a.take(ctx)
	// A client that comes or goes between two requests can make a listing look short.
	if err == nil && l.Lacks != 0 && !a.partial && time.Since(l.At) < maxRetaken && pauseFor(ctx, settleTime) {
		l, err = a.take(ctx)
	}
	if adminapi.RefusedLogin(err) {
		return fmt.Errorf("%w. %s", err, a.product.API.Login)
	}
	if err != nil {
		return err
	}
	a.partial = l.Lacks != 0
	a.source.List(l.At, l.Listing)
	return nil
}

func (a *API) take(ctx context.Context) (*adminapi.Listing, error) {
	began := time.Now()
	l, err := a.list(ctx, a.client)
	if err != nil {
		return nil, err
	}
	l.At = began
	if l.Lacks == 0 && a.store.LacksAuditor(&l.Listing, began) {
		l.NoteMissingRows("The listing lacks the auditor's own subscriptions, " +
			"so it is of another broker or these credentials see only part of it. Check --api and its login's rights.")
		l.Refusals = nil
	}
	return l, nil
}
