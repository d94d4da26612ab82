package alike_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"

	"mqttaudit/internal/alike"
	"mqttaudit/internal/policy"
)

func TestGroups(t *testing.T) {
	t.Parallel()
	for pattern, ids := range map[string][]string{
		"gw-*":                {"gw-01", "gw-2", "gw-0a3f"},
		"plc*":                {"plc1", "plc22"},
		"line3-gw-*":          {"line3-gw-01", "line3-gw-02"},
		"line*-gw-*":          {"line3-gw-01", "line4-gw-02"},
		"DVES_*":              {"DVES_AB12CD", "DVES_123456"},
		"Telegraf-Consumer-*": {"Telegraf-Consumer-aBcde", "Telegraf-Consumer-Zx9Qp"},
		"meter-*":             {"meter-deadbeef", "meter-7x9k2q"},
		"hmi-1":               {"hmi-1"},
	} {
		require.Equal(t, []alike.Group{{Pattern: pattern, IDs: ids}}, alike.Groups(append(ids, ids[0])))
	}
	apart := []string{"gw-1", "gw-laptop", "hmi-1", "1001", "1002", "3Vq8hZ0aLk2mN5pR7sT9uW", "7Hq8hZ0aLk2mN5pR7sT9uX", "tedge-mapper-c8y", "tedge-mapper-aws"}
	require.Len(t, alike.Groups(apart), len(apart))
}

func TestAPatternMatchesItsGroupAndNotEveryone(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOf(rapid.StringMatching(`(gw|DVES_|a|ff|[0-9]|[-_.*]){0,5}`)).Draw(t, "ids")
		for _, g := range alike.Groups(ids) {
			for _, id := range g.IDs {
				require.True(t, policy.MatchID(g.Pattern, id), "%q misses %q", g.Pattern, id)
			}
			require.False(t, len(g.IDs) > 1 && policy.MatchID(g.Pattern, "zzz"), g.Pattern)
		}
	})
}

func TestShape(t *testing.T) {
	t.Parallel()
	require.Equal(t, "cmd/%c/#", alike.Shape("cmd/gw-1/#", "gw-1", "gw-1"))
	require.Equal(t, "cmd/%u/#", alike.Shape("cmd/north/#", "gw-1", "north"))
	require.Equal(t, "cmd/gw-10/#", alike.Shape("cmd/gw-10/#", "gw-1", ""))
	require.Equal(t, "cmd/#", alike.Shape("cmd/#", "#", ""), "a wildcard is no name")
}
