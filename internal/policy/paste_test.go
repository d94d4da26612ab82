package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPastedEntryFitsTheFile(t *testing.T) {
	const old = `{client: a, filter: "a/#", owner: O, purpose: P}`
	entry := WildcardEntry{Client: "x\nrules: {}", Filter: "site/#", Owner: "NAME", Purpose: "WHY"}
	// The entry goes where the @ is.
	for name, file := range map[string]string{
		"no policy":      "@",
		"no such key":    "site: A\n@",
		"only comments":  "wildcards:  # hint\n@#  - " + old + "\nclients:\n- {id: a}\n",
		"no margin":      "wildcards:\n@- " + old + "\n",
		"a wide margin":  "Wildcards: # hint\r\n@\r\n# note\r\n    - " + old + "\r\n",
		"brackets":       "wildcards: [@" + old + "]\n",
		"empty brackets": "wildcards: [@]\n",
	} {
		before := []byte(strings.Replace(file, "@", "", 1))
		p, err := Parse(before, nil)
		require.NoError(t, err, name)
		p.NoteLayout(before)
		block := strings.Join(p.StepToApprove("", entry).Lines, "\n")
		if !strings.Contains(file, "[@") {
			block += "\n"
		}
		after, err := Parse([]byte(strings.Replace(file, "@", block, 1)), nil)
		require.NoError(t, err, name)
		require.Len(t, after.Wildcards, len(p.Wildcards)+1, name)
		require.Equal(t, entry.Client, after.Wildcards[0].Client, name)
	}
}
