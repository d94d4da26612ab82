package rules

import (
	"fmt"
	"iter"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// examples counts things, and keeps the first few to show.
type examples struct {
	count int
	first []string
}

func (e *examples) add(item string) {
	if e.count++; len(e.first) < 3 {
		e.first = append(e.first, item)
	}
}

func (e examples) String() string {
	if more := e.count - len(e.first); more > 0 {
		return fmt.Sprintf("%s and %s more", strings.Join(e.first, ", "), show.Count(more))
	}
	return show.List(e.first, len(e.first))
}

func isAre(n int) string {
	if n == 1 {
		return " is"
	}
	return " are"
}

// needsTraffic makes the check partial if the broker kept messages from the auditor.
func (p *Pass) needsTraffic() {
	for _, g := range p.Coverage.Gaps {
		if (g.Source == "probe" || p.Broker.Protocol == "" && strings.HasPrefix(g.Source, "capture")) && g.Kind != model.GapPartial {
			p.Unseen("Some traffic was missed (%s).", g)
		}
	}
}

// unmeasured makes the check partial if the traffic of some filters is not known in full.
func (p *Pass) unmeasured(filters examples) {
	if filters.count > 0 {
		p.Unseen("The traffic of %s was not measured in full: audit a running broker, with a -t that covers it.", filters)
	}
}

// matching yields each topic that some paths in an index match, with their values.
func matching[T any](p *Pass, index *topic.Index[T]) iter.Seq2[rates.Topic, []T] {
	return func(yield func(rates.Topic, []T) bool) {
		var matched []T
		for t := range p.Traffic() {
			if matched = index.Match(matched[:0], t.Name); len(matched) > 0 && !yield(t, matched) {
				return
			}
		}
	}
}

const guessedRole = " (its role is guessed from its ID; set it in the policy)"
