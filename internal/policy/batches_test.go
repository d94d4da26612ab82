package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// longPolicy has n clients and n approvals, which have these forms.
func longPolicy(n int, client, approval string) string {
	var clients, approvals strings.Builder
	for i := range n {
		fmt.Fprintf(&clients, client, i)
		fmt.Fprintf(&approvals, approval, i)
	}
	return "site: A\nClients: # all\n\n" + clients.String() + "# next\nwildcards:\n" + approvals.String() + "limits:\n  queued: 7\n"
}

const (
	blockClient   = "  - id: dev-%07d\n    owner: The team that looks after the devices\n"
	blockApproval = "  - client: dev-%07[1]d\n    filter: site/dev-%07[1]d/#\n    owner: OT\n    purpose: Commands\n"
)

func TestBatchesReadAsTheWholeDoes(t *testing.T) {
	for name, text := range map[string]string{
		"blocks":    longPolicy(700, blockClient, blockApproval),
		"no margin": longPolicy(700, "- {id: %07d}\n", "-\n  client: d%d\n# why\n\n  filter: a/#\n  purpose: |\n    - one\n    - two\n"),
		"aliases":   strings.Replace(longPolicy(700, "  - {id: d%d, owner: *site}\n", blockApproval), "site: A", "site: &site A", 1),
	} {
		require.Greater(t, len(batchesOf(text)), 2, name)
		want, err := parseWhole(text, ruleIDs)
		require.NoError(t, err, name)
		want.index()
		got, err := Parse([]byte(text), ruleIDs)
		require.NoError(t, err, name)
		require.Len(t, got.Wildcards, 700, name)
		require.Equal(t, want, got, name)
	}
}

func TestAFaultInABatchHasItsLineInTheFile(t *testing.T) {
	text := longPolicy(700, blockClient, blockApproval)
	for fault, mistake := range map[string]string{
		"filter: site/dev-0000600/#": "filter: site#",
		"  - id: dev-0000650":        " - id: dev-0000650",
		"queued: 7":                  "queued: many",
	} {
		broken := strings.Replace(text, fault, mistake, 1)
		_, err := parseInBatches(broken, batchesOf(broken), ruleIDs)
		require.ErrorContains(t, err, fmt.Sprintf("line %d:", 1+strings.Count(text[:strings.Index(text, fault)], "\n")), mistake)
	}
}

func TestALongPolicyIsEditedInPlace(t *testing.T) {
	text := longPolicy(700, blockClient, blockApproval)
	renewed, err := AddApproval([]byte(text), WildcardEntry{Client: "dev-0000500", Filter: "site/dev-0000500/#", Owner: "IT", Purpose: "Commands"}, ruleIDs)
	require.NoError(t, err)
	require.Equal(t, strings.Replace(text, "0500/#\n    owner: OT", "0500/#\n    owner: \"IT\"", 1), string(renewed))
	added, err := AddClient([]byte(text), ClientEntry{ID: "new"}, ruleIDs)
	require.NoError(t, err)
	require.Equal(t, strings.Replace(text, "# next", "  - id: \"new\"\n# next", 1), string(added))
}

func TestALongPolicyThatCannotBeCutIsRefused(t *testing.T) {
	_, err := Parse([]byte("clients: ["+strings.Repeat("{id: a}, ", maxWhole/8)+"]"), ruleIDs)
	require.ErrorContains(t, err, "on a line of its own")
}

func BenchmarkParse(b *testing.B) {
	data := []byte(longPolicy(25_000, blockClient, blockApproval))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		_, err := Parse(data, ruleIDs)
		require.NoError(b, err)
	}
}
