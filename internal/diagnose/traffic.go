package diagnose

import (
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
	"mqttaudit/probe"
	"mqttaudit/rates"
)

func withSys(all Topics, s *model.Snapshot) Topics {
	return func(yield func(rates.Topic) bool) {
		for name := range s.Broker.Sys {
			if !yield(rates.Topic{Name: name, Sum: rates.Sum{Messages: 1}}) {
				return
			}
		}
		all(yield)
	}
}

// starved reports whether the client's deliveries are counted, and it had none while it was watched.
func starved(c *model.Client) bool {
	return c.Received != nil && *c.Received == 0 || c.Basis == model.Measured && c.Value() == 0
}

// deliveries checks that matching traffic reaches the client, and reports whether that is sure.
func (n *notes) deliveries(s *model.Snapshot, c *model.Client, subs []model.Subscription) (certain bool) {
	const few = 3 // the last may be on its way
	var matched uint64
	for _, sub := range subs {
		if group, _ := topic.Split(sub.Filter); sub.Load != nil && group == "" {
			matched += sub.Load.Messages
		}
	}
	switch {
	case n.Verdict != model.Receives:
	case c.Received == nil:
		n.step("What the broker really delivers to it is out of sight; a capture with --sniff or --pcap shows that.")
	case !starved(c):
		n.step("The broker has delivered it %s.", show.Plural(*c.Received, "message"))
		return c.Basis == model.Measured
	case matched < few:
		return false
	default:
		n.fault(aclSilent, "%s matched its filters, and the broker delivered it none. Most likely an ACL grants the filter and withholds the messages; "+
			"No Local, or a Maximum Packet Size below theirs, would do the same", show.Plural(matched, "message"))
	}
	return true
}

// traffic diagnoses the filters themselves, and reports whether each has a sure answer.
func (n *notes) traffic(s *model.Snapshot, all Topics, subs []model.Subscription) (certain bool) {
	certain = true
	only := len(subs) == 1
	aligned := 0
	for _, sub := range subs {
		switch {
		case sub.Load != nil && sub.Load.Messages > 0:
			n.step("%s matches %s, at %s.", sub.Filter, show.Plural(sub.Load.Topics, "topic"), show.Rate(sub.Load.Rate))
		case sub.Load == nil && !inSysValues(s, sub.Filter):
			n.unmeasured(sub.Filter, only)
		case aligned < maxClientFilters:
			aligned++
			sure := n.silent(s, all, sub.Filter, only)
			certain = certain && sure
		}
	}
	if n.Verdict == model.Receives && allIdle(subs) {
		n.Verdict = model.Silent
	}
	return certain
}

// inSysValues reports whether the $SYS values that were kept stand in for a filter's traffic.
func inSysValues(s *model.Snapshot, filter string) bool {
	return len(s.Broker.Sys) > 0 && strings.HasPrefix(filter, "$SYS") && !strings.HasPrefix(filter, "$SYS/broker/log")
}

// allIdle reports whether there are filters, and each was measured and matched nothing.
func allIdle(subs []model.Subscription) bool {
	for _, sub := range subs {
		if sub.Load == nil || sub.Load.Messages > 0 {
			return false
		}
	}
	return len(subs) > 0
}

// unmeasured casts doubt on a client that seems to receive. A $SYS filter beside others does not.
func (n *notes) unmeasured(filter string, only bool) {
	n.step("The traffic of %s was not measured.", filter)
	switch {
	case n.Verdict != model.Receives:
	case !topic.Harmless(topic.Path(filter)):
		n.doubt("%s was not tried: %v", filter, probe.ErrNotHarmless)
	case only || !strings.HasPrefix(filter, "$SYS"):
		n.doubt("the traffic of %s was not measured; give the broker's URL, and a login that may read it", filter)
	}
}

// silent explains a filter that matched nothing. Beside working ones, a quiet filter is no fault.
func (n *notes) silent(s *model.Snapshot, all Topics, filter string, only bool) (certain bool) {
	for t := range all {
		if !topic.Match(topic.Path(filter), t.Name) {
			continue
		}
		if t.Messages > 0 {
			n.step("%s matches %s.", filter, t.Name)
			return true
		}
		n.cause(retainedOnly, "%s matches retained messages such as %s, but nothing live came in %s s; many devices report only on change", filter, t.Name, show.Number(s.Totals.Seconds))
		return false
	}
	n.step("%s matched nothing in %s s.", filter, show.Number(s.Totals.Seconds))
	found := suggest.Nearest(topic.Path(filter), all.names)
	switch {
	case len(found) > 0 && (only || !found[0].Doubtful()):
		n.suggest(filter, found, all)
		if n.Verdict == model.Receives {
			n.Verdict = model.Silent
		}
		return found[0].Unmistakable() && s.Totals.Seconds > confirmTime.Seconds()
	case s.Totals.Messages == 0:
		n.cause(noTraffic, "nothing at all was published in %s s", show.Number(s.Totals.Seconds))
	default:
		n.Branches = branches(all, s.Totals.Seconds)
		n.cause(noMatch, "nothing near %s was published in %s s", filter, show.Number(s.Totals.Seconds))
	}
	return false
}
