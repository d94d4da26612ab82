package rules

import (
	"slices"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
	"mqttaudit/internal/topic"
)

// sender is a client that has published under some path.
type sender struct {
	name, branch string
	inferred     bool
	online       bool
	// left is when it did, and line how, if those are known.
	left time.Time
	line string
}

// sendersTo lists who has published under a path: those who left first, the latest of them leading.
func (p *Pass) sendersTo(path string) (list []sender) {
	listed := map[string]bool{}
	add := func(s sender, publishes []model.Published) {
		i := slices.IndexFunc(publishes, func(b model.Published) bool { return topic.Overlap(b.Branch, path) })
		if i >= 0 && !listed[s.name] {
			listed[s.name] = true
			s.branch, s.inferred = publishes[i].Branch, publishes[i].Inferred
			list = append(list, s)
		}
	}
	for _, d := range p.Departures {
		add(sender{name: d.Client, left: d.At, line: d.Line}, d.Publishes)
	}
	for i := range p.Clients {
		c := &p.Clients[i]
		s := sender{name: c.Name(), online: c.Online()}
		if c.Offline() {
			s.left = c.Since
		}
		add(s, c.Publishes)
	}
	slices.SortStableFunc(list, func(a, b sender) int { return b.left.Compare(a.left) })
	return list
}

func (s sender) fate() string {
	switch {
	case s.online:
		return "is still connected"
	case s.left.IsZero():
		return "is not known to be connected"
	}
	return "left at " + show.Time(s.left)
}

func (s sender) evidence() []string {
	branch := s.branch
	if s.inferred {
		branch += " (inferred from its byte counts)"
	}
	lines := []string{s.name + " published " + branch + ", and " + s.fate()}
	if s.line != "" {
		lines = append(lines, s.line)
	}
	return lines
}
