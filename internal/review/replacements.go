package review

import "mqttaudit/internal/topic"

// replacements finds the filters that took the place of narrower or wider ones of the same client.
// It gives the place in ended of the first that each replaced, and marks all that were replaced.
func replacements(arrived, ended []*entry) (predecessors map[*entry]int, replaced []bool) {
	predecessors = map[*entry]int{}
	replaced = make([]bool, len(ended))
	link := func(now, old int) {
		e := arrived[now]
		if e.Inferred {
			return
		}
		replaced[old] = true
		if first, found := predecessors[e]; !found || old < first {
			predecessors[e] = old
		}
	}
	endedOf := pathsByClient(ended)
	for client, now := range pathsByClient(arrived) {
		eachWider(now, endedOf[client], link)
		eachWider(endedOf[client], now, func(old, now int) { link(now, old) })
	}
	return predecessors, replaced
}

// placed is the path of the entry at some place in a list.
type placed struct {
	path  string
	place int
}

func pathsByClient(list []*entry) map[string][]placed {
	paths := map[string][]placed{}
	for i, e := range list {
		paths[e.Client] = append(paths[e.Client], placed{topic.Path(e.Filter), i})
	}
	return paths
}

// eachWider gives the places of each pair in which the first covers more than the second.
// It uses an index, as one client may hold 50,000 filters.
func eachWider(wide, narrow []placed, use func(wide, narrow int)) {
	if len(wide) == 0 || len(narrow) == 0 {
		return
	}
	var index topic.Index[placed]
	for _, w := range wide {
		index.Add(w.path, w)
	}
	var found []placed
	for _, n := range narrow {
		found = index.Match(found[:0], n.path) // read as a topic, a path matches all that cover it, and a few more
		for _, w := range found {
			if topic.Covers(w.path, n.path) && !topic.Covers(n.path, w.path) {
				use(w.place, n.place)
			}
		}
	}
}
