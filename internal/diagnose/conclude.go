package diagnose

import (
	"fmt"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

func (d *diagnosis) conclude() {
	got := d.own.arrived()
	waited := show.Number(time.Since(d.began).Seconds()) + " s"
	if got.live > 0 {
		d.receives(got)
		return
	}
	found, all := d.rank()
	d.Verdict = model.Silent
	d.step("Nothing live arrived in %s, and %s.", waited, show.Plural(got.retained, "retained message"))
	d.compare(got)
	if len(d.Causes) > 0 {
		return
	}
	if got.retained > 0 {
		d.cause(retainedOnly, "it gets %s, such as %s, but nothing live came in %s. Many devices report only on change; listen for longer with --for",
			show.Plural(got.retained, "retained message"), got.topic, waited)
		return
	}
	withheld := d.withheld()
	if len(found) > 0 && (withheld == "" || !found[0].Doubtful()) {
		d.step("The nearest topic is %s.", found[0].Topic)
		d.suggest(d.Filter, found, all)
	}
	if withheld != "" {
		d.cause(aclSilent, "suspected: %s, so an ACL may grant the filter and withhold its messages. Make sure with --compare-username", withheld)
	}
	if len(d.Suggestions) == 0 {
		d.nothingNear(all, waited, withheld != "")
	}
}

func (d *diagnosis) receives(got arrivals) {
	d.Verdict = model.Receives
	d.step("It receives: a live message came on %s after %s s.", got.topic, show.Number(got.at.Sub(d.began).Seconds()))
	if len(d.views) > 1 {
		widest := d.widest()
		widest.collect()
		d.partial(d.path, widest.topics())
	}
	advice := "If it does not in your program, look at that client with `mqttaudit why --client ID`."
	if d.path != d.Filter {
		advice += " Some libraries route messages by comparing topics with the $share/GROUP/ prefix still on."
		if d.before.Capabilities == nil {
			advice += " On MQTT 3.1.1 a broker does not say whether it shares: NATS grants $share/… and delivers nothing."
		}
	}
	d.step("%s", advice)
}

// compare gives the cause if the second login or broker gets more.
func (d *diagnosis) compare(own arrivals) {
	if d.other == nil {
		return
	}
	theirs := d.other.arrived()
	if theirs.live == 0 && theirs.retained <= own.retained {
		d.step("Nothing more arrived at %s %s either.", d.Compare, login(d.Compare))
		return
	}
	d.step("At %s %s, %s arrived.", d.Compare, login(d.Compare), theirs.topic)
	if d.Compare.String() == d.Endpoint.String() {
		d.cause(aclSilent, "the broker grants the filter and then withholds its messages: they arrive %s, but not %s. Give this login read access to %s",
			login(d.Compare), login(d.Endpoint), d.path)
	} else {
		d.cause(otherBroker, "%s arrives at %s, but not at %s: the two are different brokers or tenants, or listeners with different mount points or ACLs",
			theirs.topic, d.Compare, d.Endpoint)
	}
}

// withheld words the evidence that the broker takes in traffic which this login
// does not get from #, or is empty.
func (d *diagnosis) withheld() string {
	widest := d.widest()
	if widest.path != "#" {
		return ""
	}
	var seen float64
	for t := range widest.live.View(nil).Topics() {
		if !topic.IsSystem(t.Name) {
			seen += t.Rate
		}
	}
	rate, enough := intake(d.before.Counters, d.own.broker().Counters)
	const fewMessages = 5
	if seen >= enough*rate || (rate-seen)*time.Since(d.began).Seconds() < fewMessages {
		return ""
	}
	return fmt.Sprintf("the broker takes in about %s, and this login gets %s of them from #", show.Rate(rate), show.Rate(seen))
}

// intake is the messages a second that the broker takes in, and the share of
// them that a login which is denied nothing would get at least.
func intake(before, after map[model.Stat]int64) (rate, enough float64) {
	seconds := float64(after[model.StatUptime] - before[model.StatUptime])
	if received, counted := before[model.StatReceived]; counted && seconds > 0 {
		return float64(after[model.StatReceived]-received) / seconds, 0.75
	}
	// The one-minute load lags, so it takes a larger difference.
	return float64(after[model.StatReceivedLastMinute]) / 60, 0.5
}

func (d *diagnosis) nothingNear(all Topics, waited string, suspect bool) {
	d.Branches = branches(all, d.widest().live.Totals().Seconds)
	widest := d.widest().path
	where := fmt.Sprintf("%s (%s) %s", d.Endpoint, d.before.Label(), login(d.Endpoint))
	longer := suggest.Stretch(d.path, all.names)
	switch {
	case longer != "":
		longer = strings.TrimSuffix(d.Filter, d.path) + longer
		d.Suggestions = append(d.Suggestions, longer)
		d.cause(noMatch, "a + stands for exactly one level; %s matches topics that arrive at %s", longer, where)
	case len(d.Branches) > 0:
		d.step("Nothing like the filter was published.")
		d.cause(noMatch, "other topics arrive at %s, but none is near this filter. Its publisher may have been quiet for these %s, be on another broker, or be denied", where, waited)
	case widest != "#":
		d.cause(noMatch, "nothing arrived at %s, but this login may not listen widely enough to tell why; try one that may read #", where)
	case !suspect:
		d.cause(noTraffic, "nothing at all arrived at %s in %s. The publisher may be on another broker or tenant (try --compare URL), "+
			"or be denied: MQTT 3.1.1 acknowledges a publish that it denies", where, waited)
		if len(d.before.Counters) == 0 {
			d.cause(aclSilent, "possible: the broker gave no counts to rule out an ACL that withholds everything. Make sure with --compare-username")
		}
	}
}
