package diagnose

import (
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/measure"
	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
	"mqttaudit/rates"
)

const (
	maxBranches = 12
	// nearParents is how many branches above a filter are tried, besides its first level and #.
	nearParents = 4
)

// Topics is what was seen published. One with no messages is only retained.
type Topics iter.Seq[rates.Topic]

// Union yields each topic once, as the first of the meters has it now. A meter may be nil.
func Union(live, retained []*rates.Meter) Topics {
	meters := slices.DeleteFunc(slices.Concat(live, retained), func(m *rates.Meter) bool { return m == nil })
	var rest []rates.Topic
	for i := 1; i < len(meters); i++ {
		for t := range meters[i].View(nil).Topics() {
			if slices.ContainsFunc(meters[:i], func(m *rates.Meter) bool { return m.Counter.Has(t.Name) }) {
				continue
			}
			if i >= len(live) {
				t = rates.Topic{Name: t.Name}
			}
			rest = append(rest, t)
		}
	}
	return Topics(meters[0].View(nil).Topics()).and(rest)
}

func (all Topics) and(more []rates.Topic) Topics {
	return func(yield func(rates.Topic) bool) {
		for t := range all {
			if !yield(t) {
				return
			}
		}
		slices.Values(more)(yield)
	}
}

// withSys adds the $SYS values that an audit keeps in place of their traffic.
func (all Topics) withSys(b *model.Broker) Topics {
	var values []rates.Topic
	for name := range b.Sys {
		values = append(values, rates.Topic{Name: name, Sum: rates.Sum{Messages: 1}})
	}
	return all.and(values)
}

func (all Topics) names(yield func(string) bool) {
	for t := range all {
		if !yield(t.Name) {
			return
		}
	}
}

// matched is what a filter would receive.
func (all Topics) matched(filter string) model.Match {
	m := model.Match{Filter: filter}
	path := topic.Path(filter)
	for t := range all {
		if !topic.Match(path, t.Name) {
			continue
		}
		m.Topics++
		m.Rate += t.Rate
		if t.Messages == 0 {
			m.Retained++
		}
	}
	return m
}

// branches lists what exists, but for the broker's own topics.
func (all Topics) branches(seconds float64) []model.Match {
	sites := func(yield func(rates.Topic) bool) {
		all(func(t rates.Topic) bool { return strings.HasPrefix(t.Name, "$SYS") || yield(t) })
	}
	list := []model.Match{}
	for _, b := range measure.Divide(sites, maxBranches) {
		m := model.Match{Filter: b.Filter, Topics: b.Topics, Retained: b.Topics}
		if b.Messages > 0 && seconds > 0 {
			m.Rate = float64(b.Messages) / seconds
			m.Retained = 0
		}
		list = append(list, m)
	}
	return list
}

// parents lists the branches above a path that the auditor may listen to, the nearest first.
func parents(path string) (wider []string) {
	levels := strings.Split(topic.Path(suggest.Repair(path)), "/")
	fixed := slices.IndexFunc(levels, topic.HasWildcard)
	if fixed < 0 {
		fixed = len(levels) - 1
	} else if levels[fixed] == "#" {
		fixed--
	}
	for n := fixed; n > 0; n-- {
		if n > 1 && n <= fixed-nearParents {
			continue
		}
		branch := strings.Join(levels[:n], "/") + "/#"
		if topic.Harmless(branch) && !strings.HasPrefix(branch, "$SYS/") { // $SYS/# is held already
			wider = append(wider, branch)
		}
	}
	return append(wider, "#")
}

// Branches lists what to measure to diagnose a client: its filters, and the
// branches above them in case # is refused.
func Branches(s *model.Snapshot, id string) []string {
	paths := []string{"#"}
	for _, sub := range held(s, id) {
		path := sub.Path()
		if topic.Validate(path) != nil || !topic.Harmless(path) || strings.HasPrefix(path, "$SYS") {
			continue
		}
		paths = append(paths, parents(path)...)
		paths = append(paths, path)
		if len(paths) >= maxFilters { // each is a SUBSCRIBE of its own
			break
		}
	}
	return topic.WidestFirst(paths)
}

func held(s *model.Snapshot, id string) (subs []*model.Subscription) {
	for i := range s.Subscriptions {
		if s.Subscriptions[i].Client == id {
			subs = append(subs, &s.Subscriptions[i])
		}
	}
	return subs
}
