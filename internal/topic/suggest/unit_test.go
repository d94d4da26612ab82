package suggest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOtherUnit(t *testing.T) {
	for _, c := range []struct {
		filter, topics string
		other          bool
	}{
		{"plant/line2/rpm", "plant/line1/rpm", true},
		{"plant/line-b/#", "plant/line-a/rpm", true},
		{"plant/hallB/t", "plant/hallA/t", true},
		{"plant/pumpb/t", "plant/pumpa/t", true},
		{"plant/pump/t", "plant/pump2/t", true},
		{"plant/northgate/t", "plant/southgate/t", true},
		{"site/b/+/+/telemetry/#", "site/a/l1/telemetry/rpm", true},
		{"site/paris/+/telemetry", "site/rome/telemetry", true},
		{"plant/tank/t", "plant/tanks/t plant/tankx/t", true},
		{"site/a/telemtry/#", "site/a/telemetry/t", false},
		{"site/a/telemerty/#", "site/a/telemetry/t", false},
		{"plant/lnie2/t", "plant/line2/t", false},
		{"plant/Line2/t", "plant/line2/t", false},
		{"plant/line02/t", "plant/line2/t", false},
		{"factory/site/+/t", "site/a/t", false},
		{"acme/+/+/+/status", "acme/berlin/pump3/status", false},
	} {
		found := Nearest(c.filter, slices.Values(strings.Fields(c.topics)))
		require.NotEmpty(t, found, c.filter)
		require.Equal(t, c.other, found[0].OtherUnit(), "%s for %s", found[0].Path, c.filter)
	}
}

func TestRegroup(t *testing.T) {
	names := slices.Values([]string{"plant/l1/t"})
	for filter, want := range map[string]string{
		"$share/gplant/l1/t": "$share/g/plant/l1/t", "$share/plant/+/t": "$share/group/plant/+/t",
		"$share/g/l1/t": "", "$share/gplant/l2/t": "", "gplant/l1/t": "",
	} {
		var got string
		for _, c := range Regroup(filter, names) {
			got = c.Filter(filter)
		}
		require.Equal(t, want, got, filter)
	}
}
