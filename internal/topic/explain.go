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
	matchesMissed := map[string]bool{} // by path
	clean := func(path string) bool {
		bad, ok := matchesMissed[path]
		if !ok {
			bad = t.Any(path, func(id int32) bool { return !has[id] && missed(id) })
			matchesMissed[path] = bad
		}
		return !bad
	}

	found := t.branches(got, clean)
	for {
		merged := merge(found, clean)
		if len(merged) == len(found) {
			return merged
		}
		found = merged
	}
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
			at[branch] = len(found)
			found = append(found, Explanation{Narrowest: name, Topics: []int32{id}})
			continue
		}
		e := &found[i]
		e.Topics = append(e.Topics, id)
		if !Match(e.Narrowest, name) {
			e.Narrowest = Join(e.Narrowest, name)
		}
	}
	for i := range found {
		e := &found[i]
		e.Path = e.Narrowest
		if len(e.Topics) > 2 || strings.Count(e.Path, "+") > 1 {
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

// merge joins each filter to a recent one, where mergedPath allows it.
func merge(in []Explanation, clean func(string) bool) (out []Explanation) {
	for _, e := range in {
		if !mergeInto(out[max(0, len(out)-maxMergeTries):], e, clean) {
			out = append(out, e)
		}
	}
	return out
}

func mergeInto(recent []Explanation, e Explanation, clean func(string) bool) bool {
	for i, into := range slices.Backward(recent) {
		if path, ok := mergedPath(into.Path, e.Path, clean); ok {
			recent[i] = Explanation{Path: path, Narrowest: Join(into.Narrowest, e.Narrowest), Topics: append(into.Topics, e.Topics...)}
			return true
		}
	}
	return false
}

// mergedPath joins two filters if that takes in no missed topic, and leaves at
// least as many literal levels as it turns into wildcards.
func mergedPath(a, b string, clean func(string) bool) (path string, ok bool) {
	if (IsSystem(a) || IsSystem(b)) && !sameRoot(a, b) {
		return "", false
	}
	path = Join(a, b)
	if path == a {
		return path, true
	}
	kept := Literals(path)
	return path, kept > 0 && 2*kept >= min(Literals(a), Literals(b)) && clean(path)
}

func sameRoot(a, b string) bool {
	rootA, _, _ := strings.Cut(a, "/")
	rootB, _, _ := strings.Cut(b, "/")
	return rootA == rootB
}
