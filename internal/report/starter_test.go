package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

func addHolder(r *model.Result, id, filter string) {
	r.Clients = append(r.Clients, model.Client{Session: &model.Session{ID: id}})
	r.Subscriptions = append(r.Subscriptions, model.Subscription{Holding: &model.Holding{Client: id, Filter: filter}})
}

var commentedEntry = regexp.MustCompile(`(?m)^#(  - |    \w+: )`)

// confirmAll opens a starter as it is, and returns it with every entry uncommented.
func confirmAll(t require.TestingT, text []byte) *policy.Policy {
	site, err := policy.Parse(text, nil)
	require.NoError(t, err)
	require.Empty(t, site.Clients)
	site, err = policy.Parse(commentedEntry.ReplaceAll(text, []byte("$1")), nil)
	require.NoError(t, err)
	return site
}

func TestStarterSaysWhatHadNoRoom(t *testing.T) {
	r := new(model.Result)
	for i := range 1000 {
		addHolder(r, fmt.Sprint("device-", i), "cmd/#")
	}
	const room = 50_000
	text, omissions := Starter(r, nil, room)
	require.InDelta(t, room, len(text), 1500)
	site := confirmAll(t, text)
	require.Len(t, omissions, 2)
	require.Contains(t, omissions[0], fmt.Sprintf("the last %d clients", 1000-len(site.Clients)))
	require.Contains(t, omissions[1], fmt.Sprintf("the last %d wildcards", 1000-len(site.Wildcards)))
	require.Equal(t, 2, strings.Count(string(text), "# Left out"))
}

func TestStarterLeavesOutWhatNoEntryMatchesExactly(t *testing.T) {
	r := new(model.Result)
	addHolder(r, "*", "#")
	addHolder(r, "bad\xff", "#")
	addHolder(r, "hmi", "a#")
	text, omissions := Starter(r, nil, policy.StarterSize)
	site := confirmAll(t, text)
	require.Equal(t, []policy.ClientEntry{{ID: "hmi", Role: policy.Other}}, site.Clients)
	require.Empty(t, site.Wildcards)
	require.Len(t, omissions, 2)
	require.Contains(t, omissions[0], `2 clients, such as "*"`)
	require.Contains(t, omissions[1], "3 wildcards")
}

func TestStarterKeepsAnyName(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"[", "{", "- ", `"`, `\`, "'", ": ", " ", "\n", "\t", "\u00a0", "\u2028", "\ufeff", "ü", "😀", "007", "null", "---"})
	piece := rapid.OneOf(awkward, rapid.StringMatching(`[^*+#$\x00]`))
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(piece, 1, 5).Draw(t, "pieces"), "")
		name = strings.Repeat(name, rapid.SampledFrom([]int{1, 30}).Draw(t, "times"))
		r := new(model.Result)
		addHolder(r, name, name+"/#")
		text, omissions := Starter(r, []Setting{{"username", []string{name}}}, policy.StarterSize)
		site := confirmAll(t, text)
		require.Equal(t, name, site.Settings.Username)
		require.Equal(t, name, site.Clients[0].ID)
		if len(omissions) == 0 {
			require.Equal(t, name+"/#", site.Wildcards[0].Filter)
		} else {
			require.Empty(t, site.Wildcards)
		}
	})
}
