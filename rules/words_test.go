package rules

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// At 80 columns, these are two to three lines.
const longestMessage, longestStep = 170, 220

var entryInSentence = regexp.MustCompile(`\{(id|client):`)

func TestWordsAreShort(t *testing.T) {
	for _, rule := range All() {
		for _, sc := range scenesOf(t, rule) {
			s, err := sc.snapshot()
			require.NoError(t, err)
			r := Judge(s, sc.policy(t))
			for _, f := range slices.Concat(r.Folded(), r.Findings) {
				require.LessOrEqual(t, len(f.Message), longestMessage, f.Message)
				for _, step := range f.Advice() {
					require.NotEmpty(t, step.Lead(), f.Message)
					require.LessOrEqual(t, len(step.Lead()), longestStep, step.Lead())
					require.NotRegexp(t, entryInSentence, step.Lead())
				}
			}
			for _, c := range r.Checks {
				for _, spot := range c.Unseen {
					require.LessOrEqual(t, len(spot.What), longestMessage, spot.What)
					require.LessOrEqual(t, len(spot.Next.Lead()), longestStep, spot.Next.Lead())
				}
			}
		}
	}
}
