package model

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

const (
	maxBranchTotals = 12
	// maxDivisions bounds the work where a level is very wide.
	maxDivisions = 10_000
)

// Divide totals topics by branch at the first level where they part ways, and
// returns the n busiest. $ topics are left out.
func Divide(topics iter.Seq[rates.Topic], n int) []BranchTotal {
	shared, first := "", true // ends in a slash
	for t := range topics {
		if topic.IsSystem(t.Name) {
			continue
		}
		if first {
			shared, first = t.Name[:strings.LastIndexByte(t.Name, '/')+1], false
		}
		for !strings.HasPrefix(t.Name, shared) {
			shared = shared[:strings.LastIndexByte(shared[:len(shared)-1], '/')+1]
		}
	}
	list, at := []BranchTotal{}, map[string]int{}
	for t := range topics {
		if topic.IsSystem(t.Name) {
			continue
		}
		head := t.Name
		if end := strings.IndexByte(head[len(shared):], '/'); end >= 0 {
			head = head[:len(shared)+end+1]
		}
		i, ok := at[head]
		if !ok && len(list) == maxDivisions {
			continue
		} else if !ok {
			i, at[head], list = len(list), len(list), append(list, BranchTotal{Filter: head})
			if head != t.Name {
				list[i].Filter += "#"
			}
		}
		list[i].Topics++
		list[i].Add(t.Sum)
	}
	slices.SortFunc(list, func(a, b BranchTotal) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), b.Topics-a.Topics, strings.Compare(a.Filter, b.Filter))
	})
	return list[:min(len(list), n)]
}
