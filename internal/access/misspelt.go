package access

import (
	"strings"

	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
)

// misspelt returns a grant that would cover a path but for a slip in one level, if the client has one.
func (c *Client) misspelt(a Action, path string) *rule {
	for _, ro := range c.roles {
		for _, ru := range around(ro.grantsByPath(), path, func(ru *rule) string { return ru.path }) {
			if own, applies := c.pathOf(ru); applies && ru.applies[a] && coversButForSlip(own, path) {
				return ru
			}
		}
	}
	return nil
}

func coversButForSlip(granted, path string) bool {
	for rest, wanted := granted, path; ; {
		level, after, more := strings.Cut(rest, "/")
		want, wantAfter, wantMore := strings.Cut(wanted, "/")
		if level != want && level != "+" {
			return isSlip(level, want) && topic.Covers(granted[:len(granted)-len(rest)]+want+rest[len(level):], path)
		}
		if !more || !wantMore {
			return false
		}
		rest, wanted = after, wantAfter
	}
}

// isSlip takes no name of another unit for one: line2 is not line1, nor hall-b hall-a.
func isSlip(level, want string) bool {
	switch {
	case level == "" || want == "" || topic.HasWildcard(level) || topic.HasWildcard(want):
		return false
	case strings.EqualFold(level, want):
		return true
	case digits(level) != digits(want), level[:len(level)-1] == want[:len(want)-1]:
		return false
	}
	return suggest.Fold(level) == suggest.Fold(want) || suggest.Misspelt(level, want)
}
