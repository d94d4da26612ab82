package suggest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStretch(t *testing.T) {
	names := slices.Values([]string{"site/a/line1/m1/telemetry/rpm", "site/a/line1/m1/telemetry/temp"})
	for filter, want := range map[string]string{
		"site/+/temp": "site/+/+/+/+/temp", "site/+/m1/+/temp": "site/+/+/m1/+/temp",
		"plant/+/temp": "", "site/+/flow": "", "site/+": "", "site/a/temp": "",
	} {
		var got string
		for _, c := range Stretch(filter, names) {
			got = c.Path
		}
		require.Equal(t, want, got, filter)
	}
}
