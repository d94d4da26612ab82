package access

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/topic"
)

// plainly is MayRead and MayWrite with no index: it tries each rule in turn.
func plainly(c *Client, a Action) func(name string) bool {
	var list []decision
	for _, ro := range c.roles {
		for _, ru := range ro.rules {
			if path, ok := c.pathOf(ru); ok && ru.applies[a] {
				list = append(list, decision{allow: ru.allow, path: path})
			}
		}
	}
	return func(name string) bool {
		if open, _ := unreserved(a, name); open == "" || c.barred != "" {
			return false
		}
		if i := slices.IndexFunc(list, func(d decision) bool { return topic.Match(d.path, name) }); i >= 0 {
			return list[i].allow
		}
		return c.byDefault(a, name).allow
	}
}

// everyTopic lists the topics of up to four levels that the random rules can tell apart.
func everyTopic() []string {
	levels := []string{"a", "b", "", "a b", "x-a", "%u", "%c", "x-%c", "%u %c", "a a", "ab", "other"}
	names := slices.Concat(levels, someRoots[1:])
	for i := 0; strings.Count(names[i], "/") < 3; i++ {
		for _, level := range levels {
			if level == "other" || strings.Count(names[i], "/") < 2 {
				names = append(names, names[i]+"/"+level)
			}
		}
	}
	return append(slices.DeleteFunc(names, func(name string) bool { return name == "" }), "$SYS/broker/connection/a/state")
}

func TestExtentAgreesWithEveryTopic(t *testing.T) {
	t.Parallel()
	names := everyTopic()
	tree := topic.NewTree(names)
	eachCase(t, func(t *testing.T, format Format, version string) {
		seen := map[Extent]int{}
		for seed := range 150 {
			d := newDice(seed)
			c := parse(t, format, d.File(format)).OnVersion(version).For(Who{ClientID: "a", User: d.Pick("", "a")})
			a := []Action{Read, Write}[d.IntN(2)]
			may := plainly(c, a)
			for range 20 {
				path := d.Path()
				some := tree.Any(path, func(id int32) bool { return may(names[id]) })
				notAll := tree.Any(path, func(id int32) bool { return !may(names[id]) })
				want := map[[2]bool]Extent{{true, false}: All, {true, true}: Part, {false, true}: None}[[2]bool{some, notAll}]
				got := c.answer(a, path)
				require.Equal(t, want, got.Extent, "seed %d, action %d, %q: %+v", seed, a, path, got)
				require.NotEmpty(t, got.Line.Text)
				seen[want]++
			}
		}
		require.Greater(t, min(seen[All], seen[Part], seen[None]), 200)
	})
}

// Names with a slash give a pattern more levels than the index knows of.
func TestIndexMissesNoRule(t *testing.T) {
	t.Parallel()
	eachCase(t, func(t *testing.T, format Format, version string) {
		for seed := range 150 {
			d := newDice(seed)
			rules := parse(t, format, d.File(format)).OnVersion(version)
			for range 10 {
				c := rules.For(d.Who())
				may := plainly(c, Read)
				for range 30 {
					name := d.Topic("a/b", "b/a", "x-b/a", "a/b a/")
					require.Equal(t, may(name), c.MayRead(name), "seed %d, %+v, %q", seed, c.who, name)
					levels := strings.Split(name, "/")
					if at := d.IntN(len(levels)); !topic.IsSystem(levels[at]) {
						levels[at] = "+"
					}
					wrong := map[bool]Extent{true: None, false: All}[may(name)]
					require.NotEqual(t, wrong, c.Read(strings.Join(levels, "/")).Extent, "seed %d, %+v, %q", seed, c.who, levels)
				}
			}
		}
	})
}
