package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadExpectationsGiveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"expect:\n  - filter: #\n    every: 5m":                           "line 2: this entry under expect has no filter",
		"expect:\n  - filter: a/#/b\n    every: 5m":                       `line 2: filter "a/#/b"`,
		"expect:\n  - filter: $share/g/a\n    every: 5m":                  "with no $share",
		"expect:\n  - filter: a":                                          `line 2: "a" needs the longest pause`,
		"expect:\n  - filter: a\n    every: 5":                            `line 3: "5" is not a duration`,
		"expect:\n  - {filter: a, every: 1m}\n  - {filter: a, every: 2m}": `line 3: "a" is expected twice`,
		"clients:\n  - id: a\n    required: sometimes":                    `line 3: "sometimes" does not say whether`,
	} {
		_, err := Parse([]byte(text), nil)
		require.ErrorContains(t, err, want)
	}
}

func TestRequiredGoesByTheRoleUnlessItIsGiven(t *testing.T) {
	p, err := Parse([]byte("clients: [{id: h, role: historian}, {id: spare, role: alarm, required: No}, {id: gw, required: true}, {id: hmi, role: hmi}]"), nil)
	require.NoError(t, err)
	require.NoError(t, p.AddClients([]byte("ID;Role;Required?\nb;bridge;\nvan;bridge;FALSE\npump;;x\n")))
	var required []string
	for _, e := range p.Clients {
		if e.IsRequired() {
			required = append(required, e.ID)
		}
	}
	require.Equal(t, []string{"h", "gw", "b", "pump"}, required)
	require.ErrorContains(t, p.AddClients([]byte("id,required\na,yes\na,no\n")), "line 3")
}
