package model

import "slices"

// Item is all that is wrong with one client, or with like clients, for people to read. A finding with no client stands alone.
type Item struct {
	// Findings has the most severe first, and is never empty.
	Findings []*Finding
}

// Items groups the folded findings by client, the most severe first.
func (r *Result) Items() (items []Item) {
	folded := r.Folded()
	at := map[string]int{}
	for i := range folded {
		f := &folded[i]
		n, known := at[f.Client]
		if !known || f.Client == "" {
			n = len(items)
			at[f.Client] = n
			items = append(items, Item{})
		}
		items[n].Findings = append(items[n].Findings, f)
	}
	return items
}

// Lead is the finding to deal with first. It gives the item its client and its severity.
func (it Item) Lead() *Finding { return it.Findings[0] }

// Evidence is each line once, of the first findings.
func (it Item) Evidence(findings int) (lines []string) {
	for _, f := range it.Findings[:min(len(it.Findings), findings)] {
		for _, line := range f.Evidence {
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// Advice is the steps of all the findings, each once. The first is the one next step.
func (it Item) Advice() (steps []Step) {
	seen := map[string]bool{}
	for _, f := range it.Findings {
		for _, step := range f.Advice() {
			if text := step.String(); !seen[text] {
				seen[text] = true
				steps = append(steps, step)
			}
		}
	}
	return steps
}
