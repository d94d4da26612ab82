package rules

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

func init() {
	register(&Rule{
		ID: "topic-shape", Rank: 20,
		Needs: model.Traffic,
		Title: "Topic names work against wildcards",
		What: "Topics have empty levels, stray spaces or invisible characters, twins that differ only in case, " +
			"an odd depth among their like, commands below a telemetry branch, " +
			"or names of 40 bytes or more that are longer than their payloads. Each pattern is one note, however many topics have it. " +
			"Where a stock product sets the form, only spaces and twins count.",
		Why:      "Such topics fall out of filters that look right, make ACLs hard to review, or cost more to address than to carry.",
		Evidence: "Traffic.",
		Fix:      "Rename the topics at their publishers.",
		Settings: "`categories`, `limits.long_topic` (40 bytes).",
		Waiver:   "Set the rule's severity under `rules:`.",
		Check:    topicShape,
	})
}

// maxShapes bounds the tables for twins and depths.
const maxShapes = 100_000

type shapes struct {
	empty         examples // with an empty level
	stray         examples // with a stray space or an invisible character
	mixed         examples // commands below telemetry
	twins         examples
	longNames     examples // longer than their payloads
	longNamesRate float64
	capitals      map[string]string // branches that have a capital, by their lower case
	depths        likeTopics
	stock         []string // branches whose form is a product's
}

func topicShape(p *Pass) {
	if p.Totals.Topics == 0 && p.Coverage.Traffic.Complete {
		p.NotChecked("There is nothing to check: no message was seen.")
		return
	}
	s := shapes{capitals: map[string]string{}, depths: likeTopics{}, stock: p.stockNames()}
	for t := range p.Traffic() {
		s.add(t, p.Policy)
	}
	s.findTwins(p)
	if s.longNamesRate < 1 {
		s.longNames = examples{}
	}
	if len(s.capitals) == maxShapes || len(s.depths) == maxShapes {
		p.Unseen("There are too many different names to compare them all for twins and depth.").Then("Measure fewer branches at a time (-t).")
	}
	patterns := []struct {
		examples
		has, fix string
	}{
		{s.empty, "an empty level, from a leading, trailing or doubled slash", "Remove the slash at the publisher, and in its readers' filters."},
		{s.stray, "a stray space or an invisible character", "Trim the names at the publisher, and in its readers' filters."},
		{s.twins, "a twin that differs only in case", "Use one spelling in publishers and filters. A filter matches only one of the two."},
		{s.depths.odd(), "another depth than most of their kind, and so miss the + filters that those match", "Put every device at the same depth, and change its readers' filters too."},
		{s.mixed, "a command level below a telemetry branch", "Give commands a branch of their own, in senders and devices together."},
		{s.longNames, "a name that is longer than the payload", "Use MQTT 5 topic aliases in the publishers."},
	}
	for _, pattern := range patterns {
		if pattern.count > 0 {
			p.Report(model.Finding{
				Severity: model.Info, Fix: pattern.fix, Evidence: []string{"such as " + pattern.String()},
				Message: fmt.Sprintf("%s with %s", show.Plural(pattern.count, "topic"), pattern.has),
			})
		}
	}
}

func (s *shapes) add(t rates.Topic, site *policy.Policy) {
	name := t.Name
	depth := 1
	unusual := false
	capital := -1
	empty := name == "" || name[0] == '/'
	for i := range len(name) {
		switch c := name[i]; {
		case c == '/':
			depth++
			empty = empty || i+1 == len(name) || name[i+1] == '/'
		case c >= 'a' && c < utf8.RuneSelf-1:
		case c <= ' ' || c >= utf8.RuneSelf-1:
			unusual = true
		case c >= 'A' && c <= 'Z' && capital < 0:
			capital = i
		}
	}
	isStock := topic.MatchAny(s.stock, name)
	if empty && !isStock {
		s.empty.add(name)
	}
	if unusual && hasStray(name) {
		s.stray.add(name)
	}
	if topic.IsSparkplug(name) {
		return
	}
	if capital >= 0 || unusual {
		s.noteCapitals(name)
	}
	if isStock {
		return
	}
	if site.Classify(name)&policy.CommandInTelemetry != 0 {
		s.mixed.add(name)
	}
	if len(name) >= site.Limits.LongTopic && uint64(len(name))*t.Messages > t.PayloadBytes {
		s.longNames.add(name)
		s.longNamesRate += t.Rate
	}
	if depth > 2 && !empty {
		s.depths.add(name, depth)
	}
}

func hasStray(name string) bool {
	for level := range strings.SplitSeq(name, "/") {
		if strings.TrimSpace(level) != level || strings.ContainsFunc(level, show.Invisible) {
			return true
		}
	}
	return false
}

// branchEnds yields where each of a topic's branches ends, and whether its last level has a capital.
func branchEnds(name string) iter.Seq2[int, bool] {
	return func(yield func(int, bool) bool) {
		end := -1
		for level := range strings.SplitSeq(name, "/") {
			end += 1 + len(level)
			if !yield(end, strings.ContainsFunc(level, unicode.IsUpper)) {
				return
			}
		}
	}
}

func (s *shapes) noteCapitals(name string) {
	for end, capital := range branchEnds(name) {
		if !capital || len(s.capitals) == maxShapes {
			continue
		}
		if lower := strings.ToLower(name[:end]); s.capitals[lower] == "" {
			s.capitals[lower] = name[:end]
		}
	}
}

func (s *shapes) findTwins(p *Pass) {
	if len(s.capitals) == 0 {
		return
	}
	for t := range p.Traffic() {
		lower := strings.ToLower(t.Name)
		if len(lower) != len(t.Name) {
			continue
		}
		for end := 0; end <= len(lower); end++ {
			if end < len(lower) && lower[end] != '/' {
				continue
			}
			if twin := s.capitals[lower[:end]]; twin != "" && twin != t.Name[:end] {
				s.twins.add(t.Name + " (beside " + twin + ")")
				break
			}
		}
	}
}
