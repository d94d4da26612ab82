package policy

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"mqttaudit/internal/topic"
)

func (p *Policy) validate(body ast.Node) error {
	fault := func(path string, format string, args ...any) error {
		return at(nodeAt(body, path), format, args...)
	}
	for i, branch := range p.Settings.Branches {
		if err := topic.Validate(branch); err != nil {
			return fault(fmt.Sprintf("branches[%d]", i), "branch %q: %w", branch, err)
		}
	}
	for i, c := range p.Clients {
		if c.ID == "" {
			return fault(fmt.Sprintf("clients[%d]", i), `this client has no id, which is "*" for one that is known by its username alone%s`, quoteHash)
		}
	}
	for i, w := range p.Wildcards {
		path := fmt.Sprintf("wildcards[%d]", i)
		err := topic.Validate(w.Filter)
		switch {
		case w.Client == "" || w.Filter == "":
			return fault(path, "an approval needs a client and a filter%s", quoteHash)
		case err != nil:
			return fault(path+".filter", "filter %q: %w", w.Filter, err)
		case w.MaxRate < 0:
			return fault(path+".max_rate", "max_rate cannot be negative")
		}
	}
	if len(p.Expect) > MaxExpectations {
		return fault("expect", "expect may have at most %d entries; cover several branches with one filter", MaxExpectations)
	}
	for i, e := range p.Expect {
		path := fmt.Sprintf("expect[%d]", i)
		if err := e.check(); err != nil {
			return fault(path, "%w", err)
		}
		if slices.ContainsFunc(p.Expect[:i], func(other Expectation) bool { return other.Filter == e.Filter }) {
			return fault(path, "%q is expected twice", e.Filter)
		}
	}
	l := p.Limits
	if l.BroadShare <= 0 || l.BroadShare > 1 {
		return fault("limits.broad_share", "broad_share is a share of the traffic, above 0 and at most 1")
	}
	leastRate := min(l.OutdrawMargin, l.DashboardRate, l.BusyRate)
	leastCount := min(l.BroadTopics, l.ReplayedMessages, l.Queued, l.LongTopic)
	if leastRate < 0 || math.IsNaN(leastRate) || leastCount < 0 {
		return fault("limits", "a limit cannot be negative")
	}
	return nil
}

const noSuchRule = "there is no rule %q; `mqttaudit rules` lists them"

func (p *Policy) checkRules(body ast.Node, ruleIDs []string) error {
	for _, id := range slices.Sorted(maps.Keys(p.Rules)) {
		if !slices.Contains(ruleIDs, id) {
			return at(nodeAt(body, "rules."+strings.ReplaceAll(id, "-", "_")), noSuchRule, id)
		}
	}
	return nil
}

// nodeAt finds the node that an error is about, or else gives the whole document.
func nodeAt(body ast.Node, path string) ast.Node {
	query, err := yaml.PathString("$." + path)
	if err != nil {
		return body
	}
	found, _ := query.FilterNode(body)
	return cmp.Or(found, body)
}
