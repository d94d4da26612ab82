package suggest

import (
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Stretch finds the filter that was meant if one + was taken to span several
// levels, or returns "". The filter must end in a name, or any deeper topic would do.
func Stretch(path string, names iter.Seq[string]) string {
	levels := strings.Split(path, "/")
	if topic.HasWildcard(levels[len(levels)-1]) {
		return ""
	}
	last := "/" + levels[len(levels)-1]
	for name := range names {
		extra := strings.Count(name, "/") + 1 - len(levels)
		if extra < 1 || !strings.HasSuffix(name, last) {
			continue
		}
		for i, level := range levels {
			if level != "+" {
				continue
			}
			longer := strings.Join(slices.Concat(levels[:i], slices.Repeat([]string{"+"}, extra), levels[i:]), "/")
			if topic.Match(longer, name) {
				return longer
			}
		}
	}
	return ""
}
