package rules

import (
	"fmt"
	"strings"
)

// Section is one part of a rule's documentation.
type Section struct{ Name, Text string }

// Sections is the rule's documentation, in the order that every page has.
func (r *Rule) Sections() []Section {
	return []Section{
		{"What", r.What},
		{"Why", r.Why},
		{"Evidence needed", r.Evidence},
		{"Fix", r.Fix},
		{"Settings", r.Settings},
		{"Waiver", r.Waiver},
	}
}

// Reference is the manual's page on the rules, in Markdown.
func Reference(list []*Rule) string {
	var b strings.Builder
	b.WriteString("# Rules\n\nThis page is the output of `mqttaudit rules --format markdown`. " +
		"Exit code 0 needs every core rule to be fully checked.\n\n")
	b.WriteString("| Rule | Core | Fires when |\n|---|---|---|\n")
	for _, r := range list {
		core := ""
		if r.Core {
			core = "yes"
		}
		fmt.Fprintf(&b, "| [`%s`](#%[1]s) | %s | %s |\n", r.ID, core, r.Title)
	}
	for _, r := range list {
		fmt.Fprintf(&b, "\n## %s\n", r.ID)
		for _, s := range r.Sections() {
			fmt.Fprintf(&b, "\n**%s.** %s\n", s.Name, s.Text)
		}
	}
	return b.String()
}
