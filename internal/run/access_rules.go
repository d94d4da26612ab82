package run

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"

	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

const rulesSource = "access rules"

// accessRules is a source of nothing else. It never fails: what is wrong with them is a gap.
type accessRules struct {
	watch *sysreader.RulesWatch
	ctx   context.Context // of Load
}

func openRules(r *Run) (source, error) {
	if r.config.Endpoint == nil && !r.config.Any() {
		return nil, settingError{errors.New("access rules name no clients; give the broker's URL or its log too")}
	}
	place := r.config.withRules(*cmp.Or(r.config.Config, new(broker.ConfigPlace)))
	return &accessRules{watch: &sysreader.RulesWatch{Store: r.store, Name: rulesSource, Place: place, API: r.config.API}}, nil
}

func (a *accessRules) Load(ctx context.Context) error {
	a.ctx = ctx
	if a.watch.API == nil { // else that first says whose it is
		a.watch.Refresh(ctx)
	}
	return nil
}

// Report reads them as the broker and its version do, which the other sources have told by now.
func (a *accessRules) Report() { a.watch.Refresh(a.ctx) }

func (a *accessRules) Follow(ctx context.Context) {
	every(ctx, rereadEvery, 10, func() { a.watch.Refresh(ctx) })
	a.watch.Refresh(ctx)
}

func (*accessRules) Close() {}

// withRules adds to a place what it takes to apply the access rules.
func (c *Config) withRules(place broker.ConfigPlace) broker.ConfigPlace {
	place.ACL = c.ACL
	if c.Endpoint == nil || c.Endpoint.TLS == nil || len(c.Endpoint.TLS.Certificates) == 0 {
		return place
	}
	if leaf := c.Endpoint.TLS.Certificates[0].Leaf; leaf != nil {
		// Subject.String would put the parts into an order of its own.
		var subject pkix.RDNSequence
		_, _ = asn1.Unmarshal(leaf.RawSubject, &subject)
		place.Auditor = broker.Certificate{CommonName: leaf.Subject.CommonName, Subject: subject.String()}
	}
	return place
}
