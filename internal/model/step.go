package model

import "strings"

// Step is one thing to do, with the lines to paste if it has any.
type Step struct {
	// Do says what it is, in a sentence or two. It may be empty if there are Lines.
	Do string `json:"do"`
	// Lines go at the end of File, or into its list named Under. With no File they are
	// commands, or Do says where they go. They may hold untrusted names, so each is escaped as one line.
	File  string   `json:"file,omitempty"`
	Under string   `json:"under,omitempty"`
	Lines []string `json:"lines,omitempty"`
	// Reload is set if the broker must then load its configuration again.
	Reload bool `json:"reload"`
}

// Lead is all of the step but its Lines. If there are any, it ends in a colon.
func (s Step) Lead() string {
	if len(s.Lines) == 0 {
		if s.Reload {
			return s.Do + " Then reload the broker."
		}
		return s.Do
	}
	var text string
	switch {
	case s.File == "":
		text = strings.TrimRight(s.Do, ".:")
	case s.Under != "":
		text = s.Do + " Add this under `" + s.Under + ":` in " + s.File
	default:
		text = s.Do + " Add this at the end of " + s.File
	}
	if s.Reload {
		text += ", then reload the broker"
	}
	return strings.TrimSpace(text) + ":"
}

// String is the whole step on one line, for where there is no room for a block.
func (s Step) String() string {
	if len(s.Lines) == 0 {
		return s.Lead()
	}
	return s.Lead() + " `" + strings.Join(s.Lines, "` and `") + "`."
}

// Advise sets what to do about a finding: the best next step, and then any others.
func (f *Finding) Advise(steps ...Step) {
	if len(steps) == 1 && len(steps[0].Lines) == 0 {
		f.Fix, f.Steps = steps[0].String(), nil
		return
	}
	texts := make([]string, len(steps))
	for i, s := range steps {
		texts[i] = s.String()
	}
	f.Fix, f.Steps = strings.Join(texts, " "), steps
}

// Advice is what to do about a finding, the best next step first. It is never empty.
func (f *Finding) Advice() []Step {
	if len(f.Steps) > 0 {
		return f.Steps
	}
	return []Step{{Do: f.Fix}}
}
