package policy

import "slices"

// CommandWords lists, in lower case and in order, the levels that mark a command topic.
func (p *Policy) CommandWords() (words []string) {
	for word, kind := range p.words {
		if kind&Command != 0 {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return words
}
