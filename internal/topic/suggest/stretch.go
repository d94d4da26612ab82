package suggest

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Stretch finds the filter that was meant if one + was taken to span several
// levels, or returns nil. The filter must end in a name, or any deeper topic would do.
func Stretch(path string, names iter.Seq[string]) []Correction {
	levels := strings.Split(path, "/")
	if topic.HasWildcard(levels[len(levels)-1]) {
		return nil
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
				further := Step{Got: strings.Split(name, "/")[i+1], Fault: MissingLevel, Level: i + 2}
				return []Correction{{Path: longer, Topic: name, Steps: []Step{further}}}
			}
		}
	}
	return nil
}

// Regroup finds the filter that was meant if the topics' first level stands where a
// $share filter's group belongs, as in $share/gplant/t for $share/g/plant/t, or returns nil.
func Regroup(filter string, names iter.Seq[string]) []Correction {
	group, path := topic.Split(filter)
	if !strings.HasPrefix(filter, "$share/") || topic.Validate(filter) != nil {
		return nil
	}
	for name := range names {
		first, rest, _ := strings.Cut(name, "/")
		meant, found := strings.CutSuffix(group, first)
		if found && first != "" && topic.Match(path, rest) {
			return []Correction{{
				Path: first + "/" + path, Topic: name, Steps: []Step{{Want: group, Got: first, Fault: ShareGroup}},
				group: "$share/" + cmp.Or(meant, "group") + "/",
			}}
		}
	}
	return nil
}
