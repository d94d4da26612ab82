package run

import (
	"context"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"

	"mqttaudit/internal/evidence"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

const rulesSource = "access rules"

// accessRules is a file of them with no configuration, as a source. It never fails: what is wrong with it is a gap.
type accessRules struct{ refresh func() }

func openRules(r *Run) (source, error) {
	if r.config.Endpoint == nil && !r.config.Any() {
		return nil, settingError{errors.New("access rules name no clients; give the broker's URL or its log too")}
	}
	return accessRules{sysreader.WatchRules(r.store.Source(rulesSource, evidence.Poll), r.config.withRules(broker.ConfigPlace{}))}, nil
}

func (a accessRules) Load(context.Context) error {
	a.refresh()
	return nil
}

// Report reads them as the broker's version does, which the other sources have told by now.
func (a accessRules) Report() { a.refresh() }

func (a accessRules) Follow(ctx context.Context) {
	every(ctx, rereadEvery, 10, a.refresh)
	a.refresh()
}

func (accessRules) Close() {}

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
