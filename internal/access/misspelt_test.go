package access

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASlipIsNamedThoughAPatternGrantsAPart(t *testing.T) {
	const others = "\ntopic read site/wwtp/#\npattern read site/+/%u/#\n"
	for _, c := range []struct {
		grant, filter string
		misspelt      bool
	}{
		{"site/+/+/Data/#", "site/+/+/data/#", true},
		{"site/+/+/dta/#", "site/+/+/data/#", true},
		{"site/utilites/#", "site/utilities/sump/high", true},
		{"site/line_1/#", "site/line-1/+/alarm", true},
		{"site/+/+/cmd/#", "site/+/+/data/#", false},
		{"site/line2/#", "site/line1/+/alarm", false},
		{"site/hall-b/#", "site/hall-a/+/alarm", false},
		{"site/utilites/pump/#", "site/utilities/sump/high", false},
	} {
		answer := parse(t, ACLFile, "user store\ntopic read "+c.grant+others).For(Who{User: "store"}).Read(c.filter)
		require.Equal(t, c.misspelt, answer.Misspelt, c)
		if c.misspelt {
			require.Equal(t, 2, answer.Line.Number, c)
		}
	}

	answer := parse(t, ACLFile, "user canery"+others).For(Who{User: "canary"}).Read("site/+/+/data/#")
	require.Equal(t, Part, answer.Extent)
	require.Equal(t, "no entry for the login canary, but line 1 has user canery", answer.Line.Text)
}
