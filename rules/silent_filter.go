package rules

import (
	"fmt"
	"slices"

	"mqttaudit/internal/audit"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

func init() {
	register(&Rule{
		ID: "silent-filter", Rank: 6,
		Title: "A filter matches nothing, while a near miss is live",
		What: "A granted filter matched no message, and a correction of it would have. It is a warning if they differ only in form, such as case, slashes or another system's wildcards. " +
			"A wildcard that is misspelt or has a level too few or too many is a note. A filter that is merely quiet is no finding.",
		Why:      "The broker grants any valid filter, so a typing error shows only as data that never comes.",
		Needs:    "Every subscription, and the traffic around it.",
		Fix:      "Correct the filter; `mqttaudit why URL FILTER` shows the difference.",
		Settings: "None.",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    silentFilter,
	})
}

// maxAlignments is how many pairs of a wildcard and a topic are compared in full.
const maxAlignments = 250_000

func silentFilter(p *Pass) {
	p.Needs(p.Coverage.Subscriptions)
	if p.Totals.Seconds == 0 {
		p.Blind("No traffic was measured: audit a running broker, or a capture.")
		return
	}
	// One pass finds the faults of form in any number of filters.
	var loose topic.Index[string]
	var wildcards []string
	near := map[string][]string{} // for each silent path, some topics that it nearly matches
	for sub := range p.Held() {
		path := topic.Path(sub.Filter)
		if _, seen := near[path]; seen || sub.Inferred || sub.Load != nil && sub.Load.Messages > 0 || topic.IsSystem(path) {
			continue
		}
		near[path] = nil
		for _, form := range topic.Loosen(path) {
			loose.Add(form, path)
		}
		if topic.HasWildcard(path) && sub.Exhaustive() {
			wildcards = append(wildcards, path)
		}
	}
	if len(near) == 0 {
		return
	}
	var matched []string
	for t := range p.Traffic() {
		for _, path := range loose.Match(matched[:0], topic.Fold(t.Name)) {
			if len(near[path]) < 3 {
				near[path] = append(near[path], t.Name)
			}
		}
	}
	corrections := map[string]*topic.Correction{}
	for path, names := range near {
		if len(names) == 0 {
			continue
		}
		if found := topic.Nearest(path, slices.Values(names)); len(found) > 0 && found[0].Certain() {
			corrections[path] = &found[0]
		}
	}
	p.alignInFull(wildcards, corrections)

	for sub := range p.Held() {
		if c := corrections[topic.Path(sub.Filter)]; c != nil {
			p.Report(p.nearMiss(sub, c))
		}
	}
}

func (p *Pass) alignInFull(paths []string, corrections map[string]*topic.Correction) {
	names := func(yield func(string) bool) {
		for t := range p.Traffic() {
			if !yield(t.Name) {
				return
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return corrections[path] != nil })
	for i, path := range paths {
		if (i+1)*max(p.Totals.Topics, 100) > maxAlignments {
			p.Unseen("%s only checked for faults of form; `mqttaudit why` compares one in full.", show.Plural(len(paths)-i, "quiet wildcard")+isAre(len(paths)-i))
			return
		}
		// Traffic below a quiet filter, or under a prefix, is as a rule another kind of message.
		found := topic.Nearest(path, names)
		if len(found) > 0 && !found[0].Doubtful() && len(found[0].Faults()) == 1 && found[0].Faults()[0].Fault != topic.TrafficBelow {
			corrections[path] = &found[0]
		}
	}
}

func (p *Pass) nearMiss(sub *audit.Subscription, c *topic.Correction) audit.Finding {
	corrected := sub.Filter[:len(sub.Filter)-len(topic.Path(sub.Filter))] + c.Path
	f := audit.Finding{
		Severity: audit.Info, Client: sub.Client, Filter: sub.Filter, Evidence: []string{"live: " + c.Topic},
		Message: fmt.Sprintf("%s holds %s, which matched nothing in %s s, while %s would have", sub.Client, sub.Filter, show.Number(p.Totals.Seconds), corrected),
		Fix:     fmt.Sprintf("Subscribe to %s, unless it is the publisher that is wrong.", show.Shell(corrected)),
	}
	for _, step := range c.Faults() {
		f.Evidence = append(f.Evidence, audit.Explain(step))
	}
	if c.Certain() {
		f.Severity = audit.Warning
	}
	return f
}
