package suggest

import (
	"cmp"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
)

// Correction is a filter that would match topics that another misses.
type Correction struct {
	Path  string
	Topic string // the nearest
	// Steps aligns the faulty filter with that topic.
	Steps []Step
	Cost  int

	levels []string
	open   []bool // the levels that came from a topic, and may become +
	topics int
	// group, if set, is the share prefix that replaces the faulty filter's.
	group string
}

// Filter is the corrected path behind the faulty filter's share prefix, if it has one.
func (c *Correction) Filter(faulty string) string {
	filter := cmp.Or(c.group, strings.TrimSuffix(faulty, topic.Path(faulty))) + c.Path
	if topic.Validate(filter) != nil {
		return Repair(filter)
	}
	return filter
}

// Faults lists the steps that differ.
func (c *Correction) Faults() []Step {
	return slices.DeleteFunc(slices.Clone(c.Steps), func(s Step) bool { return s.Fault == "" })
}

// Certain reports whether the filter differs only in form, so that it can hardly mean another topic.
func (c *Correction) Certain() bool {
	return !slices.ContainsFunc(c.Faults(), func(s Step) bool { return !s.Fault.isOfForm() })
}

// Unmistakable is Certain, and no device that a + stands for could have a twin
// of the topic which the filter does match.
func (c *Correction) Unmistakable() bool {
	if !c.Certain() {
		return false
	}
	plus := slices.IndexFunc(c.Steps, func(s Step) bool { return s.kind == oneLevel && s.Fault == "" })
	mayBeTwin := func(s Step) bool { return s.Fault == Case || s.Fault == Characters || s.Fault == EmptyLevel }
	return plus < 0 || !slices.ContainsFunc(c.Steps[plus:], mayBeTwin)
}

// Doubtful reports whether the filter may well be right, and mean something that is quiet.
func (c *Correction) Doubtful() bool {
	return c.OtherUnit() || slices.ContainsFunc(c.Steps, func(s Step) bool { return s.Fault == ExtraLevel && s.kind != oneLevel })
}

// Slip reports whether the filter differs only in form or spelling, which nobody does on purpose.
func (c *Correction) Slip() bool {
	return !c.Doubtful() && !slices.ContainsFunc(c.Faults(), func(s Step) bool { return !s.Fault.isOfForm() && s.Fault != Misspelling })
}

// sameButDepth reports whether the topic is what the filter's + was meant to
// find, but at another depth or in another case.
func (c *Correction) sameButDepth() bool {
	faults := c.Faults()
	at := slices.IndexFunc(c.Steps, func(s Step) bool { return s.Fault != "" })
	if len(faults) != 1 {
		return false
	}
	anchored := slices.ContainsFunc(c.Steps[at+1:], func(s Step) bool { return s.kind == literal })
	switch s := faults[0]; s.Fault {
	case MissingLevel:
		return anchored && at > 0 && besidePlus(c.Steps, at)
	case ExtraLevel:
		return anchored && s.kind == oneLevel
	}
	return faults[0].Fault == Case
}

func besidePlus(steps []Step, at int) bool {
	return at > 0 && steps[at-1].kind == oneLevel || at+1 < len(steps) && steps[at+1].kind == oneLevel
}

func correction(steps []Step, name string, cost int) *Correction {
	c := &Correction{Topic: name, Steps: steps, Cost: cost, topics: 1}
	for i, s := range steps {
		if s.inserted && besidePlus(steps, i) && (i != 0 || !topic.IsSystem(name)) {
			s.fix = []string{"+"}
		}
		if s.Fault == TrafficBelow && i > 0 && steps[i-1].Fault == ForeignPattern && steps[i-1].kind == oneLevel { // * meant everything below
			c.levels = c.levels[:len(c.levels)-1]
			c.open = c.open[:len(c.open)-1]
		}
		for _, level := range s.fix {
			c.levels = append(c.levels, level)
			c.open = append(c.open, s.inserted || s.Fault == OtherNumber || s.Fault == Truncation || s.Fault == Misspelling)
		}
	}
	c.Path = strings.Join(c.levels, "/")
	return c
}

// absorb merges a correction that is as likely and differs only where the filter gave no clear lead.
func (c *Correction) absorb(o *Correction) bool {
	if c.Cost != o.Cost || !slices.Equal(c.open, o.open) {
		return false
	}
	system := topic.IsSystem(c.Path)
	if system != topic.IsSystem(o.Path) || system && c.levels[0] != o.levels[0] {
		return false
	}
	for i := range c.levels {
		if !c.open[i] && c.levels[i] != o.levels[i] {
			return false
		}
	}
	for i := range c.levels {
		if c.levels[i] != o.levels[i] {
			c.levels[i] = "+"
		}
	}
	c.Path = strings.Join(c.levels, "/")
	c.topics++
	return true
}
