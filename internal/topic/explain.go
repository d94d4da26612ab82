package topic

import (
	"slices"
	"strings"
)

// Explanation is a filter that accounts for some topics.
type Explanation struct {
	// Path is the filter as people write one; Narrowest is the least that covers its topics.
	Path, Narrowest string
	Topics          []int32
}

// maxMergeTries keeps thousands of unrelated topics from costing their square.
const maxMergeTries = 64

// Explain finds few filters that together match the topics in got, and none for
// which missed holds. No filter starts above the branch that its topics share,
// and one topic alone is never a wildcard.
func (t *Tree) Explain(got []int32, missed func(id int32) bool) []Explanation {
	has := make(map[int32]bool, len(got))
	for _, id := range got {
		has[id] = true
	}
	tainted := map[string]bool{} // whether a path matches a missed topic
	clean := func(path string) bool {
		bad, ok := tainted[path]
		if !ok {
			bad = t.Any(path, func(id int32) bool { return !has[id] && missed(id) })
			tainted[path] = bad
		}
		return !bad
	}

	found := t.branches(got, clean)
	for before := 0; before != len(found); {
		before, found = len(found), merge(found, clean)
	}
	return found
}

// branches gathers the topics by the highest branch in which none was missed.
func (t *Tree) branches(got []int32, clean func(string) bool) (found []Explanation) {
	got = slices.SortedFunc(slices.Values(got), func(a, b int32) int { return strings.Compare(t.names[a], t.names[b]) })
	at := map[string]int{}
	for _, id := range got {
		name := t.names[id]
		branch := highest(name, clean)
		i, ok := at[branch]
		if !ok {
			at[branch], found = len(found), append(found, Explanation{Narrowest: name, Topics: []int32{id}})
			continue
		}
		e := &found[i]
		if e.Topics = append(e.Topics, id); !Match(e.Narrowest, name) {
			e.Narrowest = Join(e.Narrowest, name)
		}
	}
	for i := range found {
		e := &found[i]
		if e.Path = e.Narrowest; len(e.Topics) > 2 || strings.Count(e.Path, "+") > 1 {
			e.Path = e.Path[:strings.IndexAny(e.Path, "+#")] + "#"
		}
	}
	return found
}

func highest(name string, clean func(string) bool) string {
	if !IsSystem(name) && clean("#") {
		return "#"
	}
	for i := range len(name) + 1 {
		if (i == len(name) || name[i] == '/') && clean(name[:i]+"/#") {
			return name[:i] + "/#"
		}
	}
	return name
}

// merge joins filters where that takes in no missed topic, and leaves at least
// as many literal levels as it turns into wildcards.
func merge(in []Explanation, clean func(string) bool) (out []Explanation) {
	for _, e := range in {
		merged := false
		for i := len(out) - 1; i >= max(0, len(out)-maxMergeTries) && !merged; i-- {
			into := &out[i]
			if (IsSystem(e.Path) || IsSystem(into.Path)) && !sameRoot(e.Path, into.Path) {
				continue
			}
			path := Join(into.Path, e.Path)
			kept := Literals(path)
			if merged = path == into.Path || kept > 0 && 2*kept >= min(Literals(into.Path), Literals(e.Path)) && clean(path); merged {
				*into = Explanation{path, Join(into.Narrowest, e.Narrowest), append(into.Topics, e.Topics...)}
			}
		}
		if !merged {
			out = append(out, e)
		}
	}
	return out
}

func sameRoot(a, b string) bool {
	rootA, _, _ := strings.Cut(a, "/")
	rootB, _, _ := strings.Cut(b, "/")
	return rootA == rootB
}
