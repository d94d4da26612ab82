package rules

import (
	"fmt"
	"slices"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

func init() {
	register(&Rule{
		ID: "silent-filter", Rank: 6,
		Needs: model.Subscriptions | model.Traffic,
		Title: "A filter matches nothing, while a near miss is live",
		What: "A granted filter matched no message, and a correction of it would have. " +
			"It is a warning if they differ only in form, such as case, slashes or another system's wildcards. " +
			"A misspelt filter, or a wildcard with a + too few or too many, is a note. A filter that is merely quiet is no finding.",
		Why:      "The broker grants any valid filter, so a typing error shows only as data that never comes.",
		Evidence: "Every subscription, and the traffic around it.",
		Fix:      "Correct the filter; `mqttaudit why URL FILTER` shows the difference.",
		Settings: "None.",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    silentFilter,
	})
}

// maxAlignments is how many pairs of a filter and a topic are compared in full.
const maxAlignments = 250_000

func silentFilter(p *Pass) {
	// One pass finds the faults of form in any number of filters.
	var nearForms topic.Index[string]
	var quiet []string
	near := map[string][]string{} // for each silent path, some topics that it nearly matches
	for sub := range p.Held() {
		path := topic.Path(sub.Filter)
		_, seen := near[path]
		hasTraffic := sub.Load != nil && sub.Load.Messages > 0
		if seen || sub.Inferred || sub.Matches != "" || hasTraffic || topic.IsSystem(path) {
			continue
		}
		if len(near) == 0 && !p.hasTopics() { // a near miss needs a live topic
			return
		}
		near[path] = nil
		for _, form := range suggest.Loosen(path) {
			nearForms.Add(form, path)
		}
		if sub.Exhaustive() && !sub.Stock { // nobody typed a stock filter, and most wait for rare messages
			quiet = append(quiet, path)
		}
	}
	if len(near) == 0 {
		return
	}
	var matched []string
	words := vocabulary{seen: map[string]bool{}, misspelt: map[string]bool{}}
	for t := range p.Traffic() {
		words.add(t.Name)
		for _, path := range nearForms.Match(matched[:0], suggest.Fold(t.Name)) {
			if len(near[path]) < 3 {
				near[path] = append(near[path], t.Name)
			}
		}
	}
	corrections := map[string]*suggest.Correction{}
	for path, names := range near {
		if len(names) == 0 {
			continue
		}
		if found := suggest.Nearest(path, slices.Values(names)); len(found) > 0 && found[0].Certain() {
			corrections[path] = &found[0]
		}
	}
	quiet = slices.DeleteFunc(quiet, func(path string) bool { return corrections[path] != nil || !words.worthAligning(path) })
	p.alignInFull(quiet, corrections)

	for sub := range p.Held() {
		if c := corrections[topic.Path(sub.Filter)]; c != nil && sub.Matches == "" {
			p.Report(p.nearMiss(sub, c))
		}
	}
}

func (p *Pass) alignInFull(paths []string, corrections map[string]*suggest.Correction) {
	names := func(yield func(string) bool) {
		for t := range p.Traffic() {
			if !yield(t.Name) {
				return
			}
		}
	}
	for i, path := range paths {
		if (i+1)*max(p.Totals.Topics, 100) > maxAlignments {
			p.Unseen("%s not checked for misspellings.", show.Plural(len(paths)-i, "quiet filter")+isAre(len(paths)-i)).
				Then("Run `mqttaudit why` on a filter that you doubt.")
			return
		}
		// Traffic below a quiet filter, or under a prefix, is as a rule another kind of message.
		found := suggest.Nearest(path, names)
		if len(found) > 0 && !found[0].Doubtful() && len(found[0].Faults()) == 1 && found[0].Faults()[0].Fault != suggest.TrafficBelow {
			corrections[path] = &found[0]
		}
	}
}

func (p *Pass) nearMiss(sub *model.Subscription, c *suggest.Correction) model.Finding {
	corrected := sub.Filter[:len(sub.Filter)-len(topic.Path(sub.Filter))] + c.Path
	f := model.Finding{
		Severity: model.Info, Client: sub.Client, Filter: sub.Filter, Evidence: []string{"live: " + c.Topic},
		Message: fmt.Sprintf("%s got nothing on %s in %s s, but %s has traffic",
			sub.Client, sub.Filter, show.Number(p.Totals.Seconds), corrected),
		Fix: fmt.Sprintf("Subscribe to %s, unless the publisher is wrong.", show.Shell(corrected)),
	}
	for _, step := range c.Faults() {
		f.Evidence = append(f.Evidence, suggest.Explain(step))
	}
	f.Evidence = append(f.Evidence, presumedAmong(sub)...)
	if c.Certain() {
		f.Severity = model.Warning
	}
	return f
}
