package diagnose

import (
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/measure"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/topic/suggest"
	"mqttaudit/rates"
)

const (
	maxSuggestions = 5
	maxBranches    = 12
)

// Topics is what was seen published. One with no messages is only retained.
type Topics iter.Seq[rates.Topic]

// Union yields the live topics, and then the retained ones that are not live,
// as they are now. Retained may be nil.
func Union(live, retained *rates.Meter) Topics {
	var onlyRetained []string
	if retained != nil {
		for t := range retained.View(nil).Topics() {
			if !live.Counter.Has(t.Name) {
				onlyRetained = append(onlyRetained, t.Name)
			}
		}
	}
	published := live.View(nil).Topics()
	return func(yield func(rates.Topic) bool) {
		for t := range published {
			if !yield(t) {
				return
			}
		}
		for _, name := range onlyRetained {
			if !yield(rates.Topic{Name: name}) {
				return
			}
		}
	}
}

func (all Topics) names(yield func(string) bool) {
	for t := range all {
		if !yield(t.Name) {
			return
		}
	}
}

// suggest records corrections of a filter, and the best one's faults as causes.
func (n *notes) suggest(filter string, found []suggest.Correction, all Topics) {
	prefix := strings.TrimSuffix(filter, topic.Path(filter))
	// # always matches, and is what an audit hunts.
	narrower := slices.DeleteFunc(slices.Clone(found), func(c suggest.Correction) bool { return c.Path == "#" })
	if len(narrower) > 0 {
		found = narrower
	}
	found = found[:min(len(found), maxSuggestions)]
	matches := make([]model.Match, len(found))
	for t := range all {
		for i, c := range found {
			if topic.Match(c.Path, t.Name) {
				add(&matches[i], t)
			}
		}
	}
	for i, c := range found {
		corrected := prefix + c.Path
		if topic.Validate(corrected) != nil {
			corrected = suggest.Repair(corrected)
		}
		matches[i].Filter = corrected
		n.Suggestions = append(n.Suggestions, corrected)
	}
	n.Matches = append(n.Matches, matches...)
	if len(n.Alignment) == 0 {
		n.Alignment = found[0].Steps
	}
	for _, s := range found[0].Faults() {
		n.cause(causeCode(s.Fault), "%s", suggest.Explain(s))
	}
}

func add(m *model.Match, t rates.Topic) {
	m.Topics++
	m.Rate += t.Rate
	if t.Messages == 0 {
		m.Retained++
	}
}

// partial notes the topics that fall out of a filter which does receive.
func (n *notes) partial(path string, all Topics) {
	for _, c := range suggest.FallingOut(path, all.names) {
		var missed []string
		count := 0
		for name := range all.names {
			if !topic.Match(c.Path, name) || topic.Match(path, name) {
				continue
			}
			count++
			if count <= maxSuggestions {
				missed = append(missed, name)
			}
		}
		if count > len(missed) {
			missed = append(missed, show.Count(count-len(missed))+" more")
		}
		n.cause(partialMatch, "it misses %s that %s would match: %s", show.Plural(count, "topic"), c.Path, show.List(missed, len(missed)))
	}
}

// branches lists what exists.
func branches(all Topics, seconds float64) []model.Match {
	list := []model.Match{}
	for _, b := range measure.Divide(iter.Seq[rates.Topic](all), maxBranches) {
		m := model.Match{Filter: b.Filter, Topics: b.Topics, Retained: b.Topics}
		if b.Messages > 0 {
			m.Rate = float64(b.Messages) / seconds
			m.Retained = 0
		}
		list = append(list, m)
	}
	return list
}

// hasLikely reports whether the best correction is more than a guess.
func hasLikely(found []suggest.Correction) bool { return len(found) > 0 && !found[0].Doubtful() }
