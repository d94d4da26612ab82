package sysreader

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mqttaudit/internal/model"
)

const (
	firstPollInterval = 2 * time.Second
	lastPollInterval  = 15 * time.Second
	// pollRestRatio keeps the broker's API busy for a tenth of the time at most.
	pollRestRatio = 9
	// pollTimeout allows for an API that takes a request per client.
	pollTimeout = 5 * time.Minute
	// lastPollTimeout is how long the end of an audit waits for a poll.
	lastPollTimeout = 10 * time.Second
	// settleTime is the wait before a doubtful listing is taken again.
	settleTime = 300 * time.Millisecond
)

// adminAPI is a product's admin API.
type adminAPI struct {
	root string // the path that its endpoints share
	// login says, as a sentence, which credentials it takes.
	login string
	// keyAsUser sends a lone key as the Basic user name, and not as a Bearer token.
	keyAsUser bool
	// recognise makes one cheap request. An answer that is not this product's is errNotAPI.
	recognise func(context.Context, *apiClient) (version string, err error)
	// lister returns a function that takes one listing after another.
	lister func(*model.State) apiLister
}

type apiLister func(context.Context, *apiClient) (*apiListing, error)

// stateless is a lister that remembers nothing between polls.
func stateless(list apiLister) func(*model.State) apiLister {
	return func(*model.State) apiLister { return list }
}

// APIOptions says where an admin API is. A password with no user name is a token or key.
type APIOptions struct {
	URL                string // may hold user:password; Username and Password override it
	Username, Password string
	TLS                *tls.Config
}

// API polls a broker's admin API, with GET requests only.
type API struct {
	state  *model.State
	source *model.Source

	mu      sync.Mutex
	client  *apiClient
	product *product // nil until recognised
	list    apiLister
	took    time.Duration // by the last poll
	polled  bool
	partial bool // the last listing omitted something
}

// NewAPI makes no request, and fails only for a bad URL.
func NewAPI(state *model.State, o APIOptions) (*API, error) {
	client, err := newAPIClient(o)
	if err != nil {
		return nil, err
	}
	return &API{state: state, source: state.Source("api", model.Poll), client: client}, nil
}

// Poll takes one listing. A failure is also recorded as a gap, until a poll succeeds.
func (a *API) Poll(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	began := time.Now()
	err := a.poll(ctx)
	a.took = time.Since(began)
	switch {
	case err == nil:
		a.source.Gap(model.GapFailed, "")
	case a.polled && errors.Is(ctx.Err(), context.Canceled): // the audit is over; the last word stands
		return ctx.Err()
	default:
		err = fmt.Errorf("the API at %s: %w", a.client.host, err)
		a.source.Gap(model.GapFailed, err.Error())
		a.source.Interrupted(time.Now())
		a.countRefusals(nil)
	}
	a.polled = true
	return err
}

// Follow polls until the context ends, often at first and then less so. If it
// ends before any poll, one is still made: a listing from before the probe
// connected cannot show that the API is the probe's broker's.
func (a *API) Follow(ctx context.Context) {
	a.mu.Lock()
	unconfirmed := a.product != nil
	a.mu.Unlock()
	for interval := firstPollInterval; ; interval = min(2*interval, lastPollInterval) {
		a.mu.Lock()
		rest := max(interval, pollRestRatio*a.took)
		a.mu.Unlock()
		// A failure is recorded as a gap.
		if !pauseFor(ctx, rest) || errors.Is(a.Poll(ctx), context.Canceled) {
			break
		}
		unconfirmed = false
	}
	if unconfirmed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastPollTimeout)
		defer cancel()
		_ = a.Poll(ctx)
	}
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
	defer a.client.http.CloseIdleConnections() // NanoMQ allows two connections in all
	if a.product == nil {
		if err := a.recognise(ctx); err != nil {
			return err
		}
	}
	l, err := a.take(ctx)
	// A client that comes or goes between two requests can make a listing look short.
	if err == nil && l.Omits != "" && !a.partial && pauseFor(ctx, settleTime) {
		l, err = a.take(ctx)
	}
	if refusedLogin(err) {
		return fmt.Errorf("%w. %s", err, a.product.api.login)
	} else if err != nil {
		return err
	}
	a.partial = l.Omits != ""
	a.source.List(l.at, l.Listing)
	a.countRefusals(l.refusals)
	return nil
}

func (a *API) take(ctx context.Context) (*apiListing, error) {
	began := time.Now()
	l, err := a.list(ctx, a.client)
	if err != nil {
		return nil, err
	}
	l.at = began
	if l.Omits == "" && l.lacksAuditor(a.state.Snapshot(began, time.Now())) {
		l.cut("The listing lacks the auditor's own subscriptions, so it is of another broker or these credentials see only part of it. Check --api and its login's rights.")
		l.refusals = nil
	}
	return l, nil
}

// countRefusals withdraws a count that is no longer known: an old zero would pass for an all-clear.
func (a *API) countRefusals(n *int64) {
	if n != nil {
		a.state.Count(model.Reading{Stat: model.StatRefusals, Value: *n})
	} else {
		a.state.CountLost(model.StatRefusals)
	}
}

// recognise asks each product's own question, starting with those whose root the URL names.
func (a *API) recognise(ctx context.Context) error {
	var named, others []*product
	for _, p := range products {
		if p.api != nil && p.api.root != "" && strings.HasSuffix(a.client.base, p.api.root) {
			named = append(named, p)
		} else if p.api != nil {
			others = append(others, p)
		}
	}
	var refusal, trouble error
	var logins, names []string
	for _, p := range slices.Concat(named, others) {
		client := a.client.under(p.api)
		version, err := p.api.recognise(ctx, client)
		switch status := statusOf(err); {
		case err == nil:
			p.identify(a.state, version)
			a.product, a.client, a.list = p, client, p.api.lister(a.state)
			return nil
		case refusedLogin(err):
			refusal, logins = cmp.Or(refusal, err), append(logins, p.api.login)
		case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status/100 == 3:
			trouble = cmp.Or(trouble, err)
		case status == 0 && !errors.Is(err, errNotAPI):
			return err
		}
		names = append(names, p.name)
	}
	switch {
	case len(logins) == len(names): // a proxy, whatever is behind it
		return refusal
	case refusal != nil:
		return fmt.Errorf("%w. %s", refusal, strings.Join(logins, " "))
	case trouble != nil:
		return fmt.Errorf("no known admin API answers there (%w)", trouble)
	}
	return fmt.Errorf("no known admin API answers there (tried %s); check the port and the path", strings.Join(names, ", "))
}
