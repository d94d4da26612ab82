package diagnose

import (
	"context"
	"strings"

	"mqttaudit/internal/grant"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
	"mqttaudit/sysreader"
)

// subscribe sends the filter, and concludes if the broker will not have it.
func (d *diagnosis) subscribe(ctx context.Context) (granted bool) {
	d.checkPrefix()
	if len(d.Causes) > 0 {
		return false
	}
	code, err := d.own.Subscribe(ctx, d.path)
	if err != nil {
		d.Verdict = model.Refused
		d.step("There is no SUBACK: %v.", err)
		d.cause(noSuback, "%v; some brokers refuse a filter that way. %s", err, d.access())
		return false
	}
	d.step("The SUBACK says %v.", code)
	if !code.Granted() {
		d.explainRefusal(code)
		return false
	}
	if d.other != nil {
		d.subscribeOther(ctx)
	}
	return true
}

// checkPrefix concludes if the broker does not know the filter's prefix, which the auditor leaves off.
func (d *diagnosis) checkPrefix() {
	group, _ := topic.Split(d.Filter)
	prefix, _, _ := strings.Cut(d.Filter, "/")
	caps := d.before.Capabilities
	lacksSharing := caps != nil && !caps.Shared || sysreader.IgnoresShare(d.before.Product)
	switch {
	case group != "" && lacksSharing:
		d.Verdict = model.Refused
		d.Suggestions = []string{d.path}
		d.cause(unsupported, "this broker has no shared subscriptions (Shared Subscription Available is 0, or it is known not to); some grant $share/… and deliver nothing")
	case d.path != d.Filter && prefix != "$share" && sysreader.LacksQueuePrefix(d.before.Product):
		d.Suggestions = []string{d.path}
		if group != "" {
			d.Suggestions = []string{"$share/group/" + d.path}
		}
		d.fault(unsupported, "%s is another broker's prefix; %s takes it for an ordinary level, which nothing is published to", prefix, d.before.Product)
	}
}

func (d *diagnosis) explainRefusal(code wire.Code) {
	d.Verdict = model.Refused
	switch code {
	case wire.WildcardsUnsupported, wire.SharedUnsupported:
		d.cause(unsupported, "%v (Wildcard or Shared Subscription Available is 0); subscribe to exact topics, or enable them on the broker", code)
	case wire.InvalidFilter:
		d.cause(invalidFilter, "%v: it breaks a limit of this broker's own, such as on levels or length", code)
	case wire.NotAuthorized, wire.Unspecified:
		d.cause(notAuthorized, "%v: the filter is refused, not idle, though many libraries report success. %s", code, d.access())
	default:
		d.cause(refused, "%v", code)
	}
}

func (d *diagnosis) subscribeOther(ctx context.Context) {
	code, err := d.other.Subscribe(ctx, d.path)
	outcome := code.String()
	if err != nil {
		outcome = "no SUBACK"
	}
	d.step("Comparing with %s %s: %s.", d.Compare, login(d.Compare), outcome)
}

func (d *diagnosis) access() string {
	return grant.Advice(d.before.Advice.Access, grant.Request{Login: d.Endpoint.Username, Filter: d.Filter})
}
