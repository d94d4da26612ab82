package logins

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

// fleet shares a login with 300 grants, and each of its clients holds the whole site.
func fleet(pattern string) site {
	s := site{config: withACL, acl: pattern + "user u\n"}
	for i := range 300 {
		s.acl += fmt.Sprintf("topic read s/%d/#\n", i)
	}
	for i := range 20 {
		s.clients = append(s.clients, client(fmt.Sprint("c", i), "u"))
		s.holds = append(s.holds, fmt.Sprint("c", i, " s/#"))
	}
	return s
}

func tryInSteps(t *testing.T, s site, steps int) *model.Result {
	rules, err := access.Parse("new", []byte(strings.Replace(s.acl, "topic read s/7/#\n", "", 1)))
	require.NoError(t, err)
	r := s.result(t)
	r.Access = try(r, policy.New(), rules, steps)
	return r
}

func TestAFleetIsTriedOnce(t *testing.T) {
	r := tryInSteps(t, fleet(""), 1000)
	require.False(t, r.Access.TrialCut)
	require.Len(t, r.Access.Breaks, 20)
	require.Equal(t, []string{"s/7/#"}, r.Access.Breaks[19].Lost)
}

func TestATrialPastItsLimitNamesTheClientsThatAreLeft(t *testing.T) {
	r := tryInSteps(t, fleet("pattern read own/%c\n"), 1000)
	require.True(t, r.Access.TrialCut)
	require.Len(t, r.Access.Breaks, 3)
	require.Len(t, r.Access.Doubts, 1)
	require.Len(t, r.Access.Doubts[0].Clients, 17)
}

func TestShape(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "line12/press3": "line*/press*", "dev-00a1b2c3-x": "dev-*-x", "face1": "face*", "zdeadbeef0": "z*", "größe7": "größe*",
	} {
		require.Equal(t, want, shape(text))
	}
}
