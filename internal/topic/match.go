package topic

import (
	"slices"
	"strings"
)

// The functions in this file take paths: filters without a share prefix.

// Match reports whether the path matches a topic name.
func Match(path, name string) bool {
	if IsSystem(name) && !IsSystem(path) {
		return false
	}
	return matchLevels(path, name)
}

// matchLevels is Match from any level on, where $ means nothing.
func matchLevels(path, name string) bool {
	for {
		want, pathRest, pathMore := strings.Cut(path, "/")
		if want == "#" && !pathMore {
			return true
		}
		got, nameRest, nameMore := strings.Cut(name, "/")
		switch {
		case want != "+" && want != got:
			return false
		case !nameMore:
			return !pathMore || pathRest == "#" // a/# matches a
		case !pathMore:
			return false
		}
		path = pathRest
		name = nameRest
	}
}

// MatchAny reports whether one of the paths matches a topic name.
func MatchAny(paths []string, name string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Match(path, name) })
}

// Intersect returns the path that matches just the topics that both match.
func Intersect(a, b string) (string, bool) {
	if IsSystem(a) != IsSystem(b) {
		return "", false
	}
	levels := make([]string, 0, 16) // on the stack, so that a mismatch allocates nothing
	for {
		la, restA, moreA := strings.Cut(a, "/")
		lb, restB, moreB := strings.Cut(b, "/")
		switch {
		case la == "#":
			return strings.Join(append(levels, b), "/"), true
		case lb == "#":
			return strings.Join(append(levels, a), "/"), true
		case la == "+":
			la = lb
		case lb != "+" && la != lb:
			return "", false
		}
		levels = append(levels, la)
		if moreA && moreB {
			a = restA
			b = restB
			continue
		}
		both := strings.Join(levels, "/")
		return both, both != "" && (!moreA || restA == "#") && (!moreB || restB == "#")
	}
}

// Overlap reports whether some topic matches both paths.
func Overlap(a, b string) bool {
	_, ok := Intersect(a, b)
	return ok
}

// Covers reports whether wide matches every topic that narrow does.
func Covers(wide, narrow string) bool {
	if wide == "+/#" { // every topic has a first level
		wide = "#"
	}
	both, ok := Intersect(wide, narrow)
	return ok && both == narrow
}

// Covered reports whether one of the wide paths covers narrow.
func Covered(wide []string, narrow string) bool {
	return slices.ContainsFunc(wide, func(w string) bool { return Covers(w, narrow) })
}

// Join returns a narrow path that covers both. They must agree on IsSystem,
// and $ paths must share their first level.
func Join(a, b string) string {
	var levels []string
	for {
		la, restA, moreA := strings.Cut(a, "/")
		lb, restB, moreB := strings.Cut(b, "/")
		if la == "#" || lb == "#" {
			return strings.Join(append(levels, "#"), "/")
		}
		if la != lb {
			la = "+"
		}
		levels = append(levels, la)
		if !moreA || !moreB {
			if moreA != moreB {
				levels = append(levels, "#")
			}
			return strings.Join(levels, "/")
		}
		a = restA
		b = restB
	}
}

// WidestFirst returns the distinct paths, each before any that it covers.
func WidestFirst(paths []string) []string {
	var out []string
	for _, p := range paths {
		if slices.Contains(out, p) {
			continue
		}
		at := slices.IndexFunc(out, func(q string) bool { return Covers(p, q) })
		if at < 0 {
			at = len(out)
		}
		out = slices.Insert(out, at, p)
	}
	return out
}
