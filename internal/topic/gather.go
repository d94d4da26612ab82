package topic

import (
	"slices"
	"strings"
)

// Gather returns sorted paths that cover a path as well as those of the list, which it does not change.
// Past the limit it joins the two that share most levels. Paths of different first levels are never joined,
// so it reports false, with the list as it was, when there are more of those than the limit.
func Gather(list []string, path string, limit int) ([]string, bool) {
	if slices.ContainsFunc(list, func(p string) bool { return p == path || covers(p, path) }) {
		return list, true
	}
	all := with(list, strings.Clone(path))
	if len(all) <= limit {
		return all, true
	}
	best, most := 0, 0
	for i := range all[1:] {
		if n := sharedLevels(all[i], all[i+1]); n > most {
			best, most = i, n
		}
	}
	if most == 0 {
		return list, false
	}
	return with(all, Join(all[best], all[best+1])), true
}

// covers is Covers, without allocating for a plain topic.
func covers(wide, narrow string) bool {
	if HasWildcard(narrow) {
		return Covers(wide, narrow)
	}
	return Match(wide, narrow)
}

// with returns a sorted copy of the list that has the path in place of those that it covers.
func with(list []string, path string) []string {
	all := slices.DeleteFunc(slices.Clone(list), func(p string) bool { return covers(path, p) })
	at, _ := slices.BinarySearch(all, path)
	return slices.Insert(all, at, path)
}

func sharedLevels(a, b string) (n int) {
	for more := true; more; n++ {
		la, restA, moreA := strings.Cut(a, "/")
		lb, restB, moreB := strings.Cut(b, "/")
		if la != lb {
			break
		}
		a, b, more = restA, restB, moreA && moreB
	}
	return n
}
