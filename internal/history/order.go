package history

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"mqttaudit/internal/model"
)

// inOrder yields a map in the order of a table's index. In any other, each row of
// a large site is on a page that has left SQLite's cache.
func inOrder[K comparable, V any](m map[K]V, compare func(a, b K) int) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		keys := slices.AppendSeq(make([]K, 0, len(m)), maps.Keys(m))
		slices.SortFunc(keys, compare)
		for _, k := range keys {
			if !yield(k, m[k]) {
				return
			}
		}
	}
}

func (k key) compare(o key) int {
	return cmp.Or(strings.Compare(k.client, o.client), strings.Compare(k.filter, o.filter))
}

func (k findingKey) compare(o findingKey) int {
	return cmp.Or(strings.Compare(k.rule, o.rule), k.key.compare(o.key))
}

func compareUses(a, b model.Use) int {
	return cmp.Or(strings.Compare(a.Username, b.Username), strings.Compare(a.Client, b.Client), strings.Compare(a.Filter, b.Filter))
}
