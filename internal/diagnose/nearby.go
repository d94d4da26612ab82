package diagnose

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/audit"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

const (
	maxSuggestions = 5
	maxBranches    = 12
)

// Topics is what was seen published. One with no messages is only retained.
type Topics iter.Seq[rates.Topic]

func (all Topics) names(yield func(string) bool) {
	for t := range all {
		if !yield(t.Name) {
			return
		}
	}
}

// notes gathers a Diagnosis.
type notes struct {
	*audit.Diagnosis
	progress func(step string)
}

func (n *notes) step(format string, args ...any) {
	step := fmt.Sprintf(format, args...)
	if n.Steps = append(n.Steps, step); n.progress != nil {
		n.progress(step)
	}
}

func (n *notes) cause(code, format string, args ...any) {
	if c := (audit.Cause{Code: code, Detail: fmt.Sprintf(format, args...)}); !slices.Contains(n.Causes, c) {
		n.Causes = append(n.Causes, c)
	}
}

// suggest records corrections of a filter, and the best one's faults as causes.
func (n *notes) suggest(filter string, found []topic.Correction, all Topics) {
	prefix := strings.TrimSuffix(filter, topic.Path(filter))
	found = found[:min(len(found), maxSuggestions)]
	matches := make([]audit.Match, len(found))
	for t := range all {
		for i, c := range found {
			if topic.Match(c.Path, t.Name) {
				add(&matches[i], t)
			}
		}
	}
	for i, c := range found {
		if matches[i].Filter = prefix + c.Path; topic.Validate(matches[i].Filter) != nil {
			matches[i].Filter = topic.Repair(matches[i].Filter)
		}
		n.Suggestions = append(n.Suggestions, matches[i].Filter)
	}
	n.Matches = append(n.Matches, matches...)
	if len(n.Alignment) == 0 {
		n.Alignment = found[0].Steps
	}
	for _, s := range found[0].Faults() {
		n.cause(string(s.Fault), "%s", audit.Explain(s))
	}
}

func add(m *audit.Match, t rates.Topic) {
	if m.Topics, m.Rate = m.Topics+1, m.Rate+t.Rate; t.Messages == 0 {
		m.Retained++
	}
}

// partial notes the topics that fall out of a filter which does receive.
func (n *notes) partial(path string, all Topics) {
	for _, c := range topic.Nearest(path, all.names) {
		if !c.SameButDepth() {
			continue
		}
		var missed []string
		count := 0
		for name := range all.names {
			if topic.Match(c.Path, name) && !topic.Match(path, name) {
				if count++; count <= maxSuggestions {
					missed = append(missed, name)
				}
			}
		}
		if count > len(missed) {
			missed = append(missed, show.Count(count-len(missed))+" more")
		}
		n.cause("partial-match", "it misses %s that %s would match: %s", show.Plural(count, "topic"), c.Path, show.List(missed, len(missed)))
	}
}

// branches lists what exists, at the first depth at which the topics part ways.
func branches(all Topics) []audit.Match {
	var common string
	for name := range all.names {
		if common == "" && !topic.IsSystem(name) {
			common = name
		} else if !topic.IsSystem(name) && !topic.Match(common, name) {
			common = topic.Join(common, name)
		}
	}
	shared, _, _ := strings.Cut(strings.ReplaceAll(common, "#", "+"), "+")
	byPath := map[string]*audit.Match{}
	for t := range all {
		if topic.IsSystem(t.Name) {
			continue
		}
		path := t.Name
		if end := strings.IndexByte(path[min(len(shared), len(path)):], '/'); end >= 0 {
			path = path[:len(shared)+end] + "/#"
		}
		if byPath[path] == nil && len(byPath) < 10_000 {
			byPath[path] = &audit.Match{Filter: path}
		}
		if m := byPath[path]; m != nil {
			add(m, t)
		}
	}
	list := []audit.Match{}
	for m := range maps.Values(byPath) {
		list = append(list, *m)
	}
	slices.SortFunc(list, func(a, b audit.Match) int { return cmp.Or(b.Topics-a.Topics, strings.Compare(a.Filter, b.Filter)) })
	return list[:min(len(list), maxBranches)]
}
