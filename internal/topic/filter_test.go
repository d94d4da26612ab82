package topic

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSplitKnowsTheBrokersPrefixes(t *testing.T) {
	for _, c := range []struct{ filter, group, path string }{
		{"a/#", "", "a/#"},
		{"$SYS/#", "", "$SYS/#"},
		{"$share/g/a/#", "g", "a/#"},
		{"$oshare/g/a/#", "g", "a/#"},
		{"$SharedSubscription/g/a", "g", "a"},
		{"$queue/a/+", "$queue", "a/+"},
		{"$q/#", "$q", "#"},
		{"$stream/all/#", "", "#"},
		{"$stream/all", "", "$stream/all"},
		{"$s/earliest/a", "", "a"},
		{"$exclusive/a", "", "a"},
		{"$noexport/$share/g/a", "g", "a"},
	} {
		group, path := Split(c.filter)
		require.Equal(t, c.group, group, c.filter)
		require.Equal(t, c.path, path, c.filter)
		require.NoError(t, Validate(c.filter), c.filter)
	}
}

func TestOnlyKnownDollarBranchesAreHarmless(t *testing.T) {
	for _, filter := range []string{"#", "+/x", "a/$q/b", "$SYS/#", "$aws/events/#", "$sparkplug/certificates/#"} {
		require.True(t, Harmless(filter), filter)
	}
	for _, filter := range []string{"$q/#", "$Q/a", "$queue/n", "$stream/n", "$share:g:a", "$SYSTEM/#", "$", "$next-release/#"} {
		require.False(t, Harmless(filter), filter)
	}
}
