package access

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/topic"
)

// plainWho has no name that would put a wildcard or a $ into a pattern.
func (d dice) plainWho() Who {
	return Who{ClientID: d.Pick("a", "b", "x-a"), User: d.Pick("", "a", "b", "a b")}
}

func TestGrantsAllowJustWhatTheRulesDo(t *testing.T) {
	eachCase(t, func(t *testing.T, format Format, version string) {
		allowed := 0
		for seed := range 150 {
			d := newDice(seed)
			c := parse(t, format, d.File(format)).OnVersion(version).For(d.plainWho())
			listing := &Listing{Checks: []*Client{c}, Budget: 1 << 20}
			read, write, usable := listing.Allowed(Read, "#").Set(), listing.Allowed(Write, "#").Set(), listing.Grants(Read, "#").Set()
			for range 100 {
				name, filter := d.Topic("z"), d.Path()
				if topic.IsSystem(name) {
					continue
				}
				require.Equal(t, c.MayRead(name), read.Allows(name), "seed %d: read %q", seed, name)
				require.Equal(t, c.MayWrite(name), write.Allows(name), "seed %d: write %q", seed, name)
				require.False(t, usable.Allows(name) && !c.MayRead(name), "seed %d: %q", seed, name)
				subscribes := func(f string) bool { return topic.Match(f, name) && c.Subscribe(f).Extent == All }
				if c.MayRead(name) && (subscribes(name) || subscribes(filter)) {
					allowed++
					require.True(t, usable.Allows(name), "seed %d: %q by %q", seed, name, filter)
				}
			}
		}
		require.Greater(t, allowed, 500)
	})
}

func TestBeyondFindsEveryLossAndNoOther(t *testing.T) {
	eachCase(t, func(t *testing.T, format Format, version string) {
		losses := 0
		for seed := range 150 {
			d := newDice(seed)
			who := d.plainWho()
			grants := func() Grants {
				c := parse(t, format, d.File(format)).OnVersion(version).For(who)
				return (&Listing{Checks: []*Client{c}, Budget: 1 << 20}).Allowed(Write, "#")
			}
			before, after := grants(), grants()
			had, has := before.Set(), after.Set()
			isLost := func(name string) bool { return had.Allows(name) && !has.Allows(name) }
			lost := before.Beyond(after)
			require.Empty(t, before.Beyond(before))
			for range 200 {
				if name := d.Topic("z"); isLost(name) {
					losses++
					require.True(t, topic.MatchAny(lost, name), "seed %d: %q", seed, name)
				}
			}
			for _, path := range lost {
				var names []string
				for _, rest := range []string{"", "/z", "/z/z", "/z/z/z", "/z/z/z/z", "/z/z/z/z/z"} {
					name := strings.Replace("/"+strings.ReplaceAll(path, "+", "z"), "/#", rest, 1)
					names = append(names, strings.TrimPrefix(name, "/"))
				}
				require.True(t, slices.ContainsFunc(names, isLost), "seed %d: %q", seed, path)
			}
		}
		require.Greater(t, losses, 500)
	})
}

func TestAListingSaysWhenItIsCut(t *testing.T) {
	c := parse(t, ACLFile, "topic a\ntopic b\ntopic c\n").For(Who{})
	listing := &Listing{Checks: []*Client{c}, Budget: 2}
	require.Empty(t, listing.Grants(Read, "#"))
	require.True(t, listing.Cut)
}
