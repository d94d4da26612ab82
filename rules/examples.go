package rules

import (
	"fmt"
	"strings"

	"mqttaudit/internal/audit"
	"mqttaudit/internal/show"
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
		if (g.Source == "probe" || p.Broker.Protocol == "" && strings.HasPrefix(g.Source, "capture")) && g.Kind != audit.GapPartial {
			p.Unseen("Some traffic was missed (%s).", g)
		}
	}
}
