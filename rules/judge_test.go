package rules

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/model"
)

func TestFindingsAreGroupedUnderEachClientsWorst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		findings := make([]model.Finding, rapid.IntRange(0, 30).Draw(t, "findings"))
		for i := range findings {
			findings[i] = model.Finding{
				Message:  fmt.Sprint(i),
				Client:   rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}).Draw(t, "client"),
				Severity: rapid.SampledFrom([]model.Severity{model.Info, model.Warning, model.Error}).Draw(t, "severity"),
			}
		}
		worstFirst := slices.SortedStableFunc(slices.Values(findings), func(a, b model.Finding) int { return int(b.Severity - a.Severity) })
		place := func(f model.Finding) int {
			return slices.IndexFunc(worstFirst, func(o model.Finding) bool { return o.Client == f.Client })
		}
		want := slices.Clone(worstFirst)
		slices.SortStableFunc(want, func(a, b model.Finding) int { return place(a) - place(b) })
		groupByClient(findings)
		require.Equal(t, want, append([]model.Finding(nil), findings...))
	})
}
