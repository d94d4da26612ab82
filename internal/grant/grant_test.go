package grant

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdvice(t *testing.T) {
	const template = "allow <login:string> <path:string>."
	for name, c := range map[string]struct {
		request Request
		want    string
	}{
		"a shared filter":            {Request{"hmi", "$share/g/a/#"}, `allow "hmi" "a/#".`},
		"a value like a placeholder": {Request{"<path:bare>", `a\`}, `allow "<path:bare>" "a\\".`},
		"no login":                   {Request{"", "a"}, `allow "USER" "a". USER stands for`},
		"a login that adds a line":   {Request{"x\ntopic #", "a"}, `allow "USER" "a". USER stands for`},
		"no filter":                  {Request{"hmi", ""}, `allow "hmi" "FILTER". FILTER stands for`},
		"an invalid filter":          {Request{"hmi", "a/#/b"}, "Correct the filter"},
	} {
		require.Contains(t, Advice(template, c.request), c.want, name)
	}
}

func TestNoNameAddsALine(t *testing.T) {
	text, lines := Parts("Add this.\nuser <login:bare>\ntopic read <filter:bare>", Request{"hmi", "a\ntopic write b"})
	require.Contains(t, text, "FILTER stands for")
	require.Equal(t, []string{"user hmi", "topic read FILTER"}, lines)
}
