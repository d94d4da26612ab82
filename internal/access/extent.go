package access

import (
	"iter"
	"strings"

	"mqttaudit/internal/topic"
)

// unnamed is a level that no rule names, as MQTT allows no NUL in a topic.
const unnamed = "\x00"

// bridgeState is the only part of $SYS that Mosquitto lets a client publish to.
const bridgeState = "$SYS/broker/connection/+/state"

// Read answers how much of a topic or filter the client may be sent. The path has no share prefix.
func (c *Client) Read(path string) Answer { return c.answer(Read, path) }

// Write answers how much of a topic or filter the client may publish to.
func (c *Client) Write(path string) Answer { return c.answer(Write, path) }

func (c *Client) answer(a Action, path string) Answer {
	if c.rules.format == "" {
		return Answer{Extent: All}
	}
	if c.barred != "" {
		return Answer{Extent: None, Line: c.note(c.barred), Denied: c.login != nil}
	}
	open, reason := unreserved(a, path)
	if open == "" {
		return Answer{Extent: None, Line: c.note(reason), Denied: true}
	}
	answer := c.explain(a, open, c.survey(a, open))
	if open != path && answer.Extent == All {
		return Answer{Extent: Part, Line: c.note(reason), Denied: true}
	}
	return answer
}

// unreserved returns the part of a path that Mosquitto leaves to the rules, and why it keeps the rest.
func unreserved(a Action, path string) (open, reason string) {
	switch {
	case a != Subscribe && strings.HasPrefix(path, "$share"):
		return "", "Mosquitto carries no topic that starts with $share, whatever the rules say"
	case a == Write && strings.HasPrefix(path, "$SYS"):
		if shared, ok := topic.Intersect(path, bridgeState); ok {
			open = shared
		}
		return open, "Mosquitto lets no client publish to $SYS, whatever the rules say"
	}
	return path, ""
}

// outcomes is a decision of each kind that some topic of a path gets. Each is nil if none does.
type outcomes struct{ allowed, refused *decision }

func (o *outcomes) add(d decision) {
	switch {
	case d.allow && o.allowed == nil:
		o.allowed = &d
	case !d.allow && (o.refused == nil || o.refused.rule == nil): // a deny says more than the default
		o.refused = &d
	}
}

func (o *outcomes) mixed() bool { return o.allowed != nil && o.refused != nil }

// survey finds out exactly whether some topics of a path are allowed, and whether some are refused.
//
// If a rule decides any topic of the path, it also decides the one of that length which has an unnamed level
// wherever both have a wildcard, since no rule can match that one without matching the first.
// So those few topics stand for all.
func (c *Client) survey(a Action, path string) outcomes {
	var o outcomes
	last := c.sample(&o, a, path)
	if !topic.HasWildcard(path) || o.mixed() {
		return o
	}
	for shared := range c.overlaps(a, o.allowed == nil, path, last) {
		c.sample(&o, a, shared)
		if o.mixed() {
			break
		}
	}
	return o
}

// sample decides the topics that stand for a path. It returns a decision after which no rule can matter.
func (c *Client) sample(o *outcomes, a Action, path string) decision {
	name, open := strings.CutSuffix("/"+strings.ReplaceAll(path, "+", unnamed), "/#")
	for levels := strings.Count(name, "/"); ; levels++ {
		if len(name) > 1 {
			d := c.decide(a, name[1:])
			o.add(d)
			if d.rule != nil && topic.Covers(d.path, path) {
				return d
			}
		}
		if !open || levels > c.depth()+1 {
			return c.byDefault(a, path)
		}
		name += "/" + unnamed
	}
}

// depth is the most levels that one of the client's rules can have.
func (c *Client) depth() (depth int) {
	for _, ro := range c.roles {
		depth = max(depth, ro.depth)
	}
	if c.slashes {
		depth *= 1 + 2*strings.Count(c.who.ClientID+c.who.User, "/")
	}
	return min(depth, maxSlashes+1)
}

// overlaps yields what the path shares with each rule of one kind that is checked before last.
func (c *Client) overlaps(a Action, allow bool, path string, last decision) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, ro := range c.roles[:min(last.role+1, len(c.roles))] {
			for _, list := range c.candidates(nil, ro.effective(a, allow), path) {
				for _, ru := range list {
					if i == last.role && ru.rank > last.rule.rank {
						break
					}
					own, applies := c.pathOf(ru)
					if shared, ok := topic.Intersect(own, path); applies && ok && !yield(shared) {
						return
					}
				}
			}
		}
	}
}

// explain chooses the line that best accounts for the outcomes.
func (c *Client) explain(a Action, path string, o outcomes) Answer {
	extent := None
	switch {
	case o.mixed():
		extent = Part
	case o.allowed != nil:
		extent = All
	}
	if o.refused != nil {
		if o.refused.rule != nil {
			return Answer{Extent: extent, Line: o.refused.rule.line, Denied: true}
		}
		if slip := c.misspelt(a, path); slip != nil {
			return Answer{Extent: extent, Line: slip.line, Misspelt: true}
		}
	}
	switch {
	case o.allowed == nil:
		return Answer{Extent: None, Line: c.nearest(a, path)}
	case extent == Part && c.login == nil && c.rules.lookalike(c.who.User) != "":
		return Answer{Extent: Part, Line: c.note(c.noEntry())}
	case o.allowed.rule == nil:
		return Answer{Extent: extent, Line: c.note("defaultACLAccess allows " + defaultNames[a])}
	}
	return Answer{Extent: extent, Line: o.allowed.rule.line}
}

// note is a reason that stands on no line.
func (c *Client) note(text string) Line { return Line{File: c.rules.file, Text: text} }
