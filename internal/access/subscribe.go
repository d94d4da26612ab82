package access

import (
	"strings"

	"mqttaudit/internal/topic"
)

// Subscribe answers whether the broker grants a filter, as it was sent: with its $share/GROUP/.
// The answer is never Part. An ACL file grants every filter, and withholds the messages instead.
func (c *Client) Subscribe(filter string) Answer {
	if c.rules.format != DynamicSecurity {
		return Answer{Extent: All}
	}
	if c.barred != "" {
		return c.answer(Subscribe, filter)
	}
	var o outcomes
	o.add(c.decideFilter(filter))
	return c.explain(Subscribe, filter, o)
}

func (c *Client) decideFilter(filter string) decision {
	asked := filter
	if filter == "#" && !c.rules.since21 {
		asked = "/#" // 2.0 cuts both down to one empty level
	}
	covers := func(path, _ string) bool { return c.coversFilter(path, asked) }
	for _, ro := range c.roles {
		if ro.noWildcards && c.rules.since21 && topic.HasWildcard(filter) {
			return decision{rule: &rule{line: c.note("role " + ro.name + ": allowwildcardsubs is false")}}
		}
		ru := ro.literal[filter]
		if ru == nil {
			ru, _ = c.first(ro, Subscribe, asTopic(asked), covers)
		}
		if ru != nil {
			return decision{allow: ru.allow, rule: ru}
		}
	}
	return c.byDefault(Subscribe, filter)
}

// coversFilter is dynamic security's test of a subscribePattern. It compares levels, and so differs from
// topic.Covers: +/# does not cover #, and before 2.1 a leading wildcard covers a $ level too.
func (c *Client) coversFilter(path, filter string) bool {
	if c.rules.since21 && topic.IsSystem(path) != topic.IsSystem(filter) {
		return false
	}
	fixed, open := strings.CutSuffix("/"+filter, "/#")
	return (!open || topic.IsOpenEnded(path)) && topic.Match("/"+path, fixed)
}
