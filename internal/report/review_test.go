package report

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/review"
	"mqttaudit/internal/show"
)

func TestReviewKeepsNamesAsText(t *testing.T) {
	plain := hostile(t, nil)
	odd := hostile(t, hostileNames)
	odd.Coverage.Subscriptions.Complete = false
	r := review.Of([]*review.Record{review.Between(review.LookAt(plain), review.LookAt(odd)), review.Between(review.LookAt(odd), review.LookAt(plain))}, nil)
	for _, format := range Review {
		var b strings.Builder
		require.NoError(t, format.Write(&b, r, Style{}))
		out := b.String()
		require.Contains(t, out, "DROP TABLE", format.Name)
		require.True(t, utf8.ValidString(out), format.Name)
		require.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && show.Invisible(r) }), format.Name)
		if format.Name == "html" {
			require.NotRegexp(t, "<script|<img|<iframe", out)
		}
	}
}

func TestReviewGivesNoFalseAllClear(t *testing.T) {
	recorded := review.Load{Recorded: true}
	for want, b := range map[string]review.Broker{
		"No records":          {},
		"Baseline":            {Now: recorded, Complete: true, Baseline: true},
		"No changes in sight": {Now: recorded},
		"No changes":          {Now: recorded, Complete: true},
	} {
		v := reviewVerdict(&b)
		require.Equal(t, want, v.Word)
		require.Equal(t, want == "No changes", v.Tone == Good)
	}
}
