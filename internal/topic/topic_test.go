package topic

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"
)

func TestWorkedExample(t *testing.T) {
	names := []string{"home/kitchen/temperature", "home/kitchen/humidity", "home/garage/temperature", "home/garage/door", "home", "office/desk/temperature"}
	for path, want := range map[string]int{"home/+/temperature": 2, "home/kitchen/#": 2, "home/#": 5, "home/+/#": 4, "+/+/temperature": 3} {
		got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !Match(path, name) })
		require.Len(t, got, want, path)
	}
}

func TestValidate(t *testing.T) {
	for _, ok := range []string{"#", "+", "/", "a//b", "a,b", "a b/+/#", "$share/g/#", "$shareholders/x", "$queue/a", "$SYS/#"} {
		require.NoError(t, Validate(ok), ok)
	}
	for bad, cause := range map[string]string{
		"": "empty", "a/#/b": "last level", "a#": "whole level", "a/b+": "+ must", "a\x00": "control", "\xff": "UTF-8",
		"$share/g": "GROUP", "$share//a": "GROUP", "$share/+/a": "GROUP", "$share/g/": "GROUP",
		"$share/a/$share/b/x": "GROUP", "$SHARE/g/x": "GROUP", strings.Repeat("a", MaxLength+1): "longer",
	} {
		require.ErrorContains(t, Validate(bad), cause, bad)
	}
}

// naiveMatch is the reference: the path as a regular expression.
func naiveMatch(path, name string) bool {
	if name[0] == '$' && (path[0] == '+' || path[0] == '#') {
		return false
	}
	re := strings.NewReplacer(`\+`, `[^/]*`, `/#`, `(/.*)?`, `#`, `.*`).Replace(regexp.QuoteMeta(path))
	return regexp.MustCompile("^" + re + "$").MatchString(name)
}

var paths = rapid.Custom(func(t *rapid.T) string {
	levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "", "+", "$s"}), 0, 3).Draw(t, "levels")
	if rapid.Bool().Draw(t, "open") {
		levels = append(levels, "#")
	}
	return strings.Join(levels, "/")
}).Filter(func(path string) bool { return path != "" })

// universe holds a witness for every difference between two generated paths.
func universe() (names []string) {
	levels := []string{"a", "b", "", "$s", "z"}
	for layer, depth := levels, 1; depth <= 4; depth++ {
		var next []string
		for _, name := range layer {
			if name != "" {
				names = append(names, name)
			}
			for _, level := range levels {
				next = append(next, name+"/"+level)
			}
		}
		layer = next
	}
	return names
}

func TestMatchAndIndexAgreeWithReference(t *testing.T) {
	names := universe()
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOf(paths).Draw(t, "paths")
		name := rapid.SampledFrom(names).Draw(t, "name")
		var index Index[string]
		var want []string
		for _, path := range all {
			index.Add(path, path)
			require.Equal(t, naiveMatch(path, name), Match(path, name), path)
			if Match(path, name) {
				want = append(want, path)
			}
		}
		require.ElementsMatch(t, want, index.Match(nil, name))
	})
}

func TestSetOperations(t *testing.T) {
	names := universe()
	rapid.Check(t, func(t *rapid.T) {
		a := paths.Draw(t, "a")
		b := paths.Draw(t, "b")
		both, overlap := Intersect(a, b)
		shared, covers := false, true
		for _, name := range names {
			inA, inB := Match(a, name), Match(b, name)
			shared = shared || inA && inB
			covers = covers && (inA || !inB)
			require.Equal(t, inA && inB, overlap && Match(both, name), name)
			if (inA || inB) && IsSystem(a) == IsSystem(b) {
				require.True(t, Match(Join(a, b), name), name)
			}
		}
		require.Equal(t, shared, overlap)
		if b != "/#" { // its parent would be the empty topic, which cannot be published
			require.Equal(t, covers, Covers(a, b))
		}
	})
}

func TestWidestFirst(t *testing.T) {
	require.Equal(t, []string{"#", "a/#", "a/b", "c"}, WidestFirst([]string{"a/b", "a/#", "c", "#", "a/b"}))
}
