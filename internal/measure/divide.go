package measure

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"mqttaudit/internal/model"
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
func Divide(topics iter.Seq[rates.Topic], n int) []model.BranchTotal {
	shared := sharedBranch(topics)
	list := []model.BranchTotal{}
	index := map[string]int{}
	for t := range topics {
		if topic.IsSystem(t.Name) {
			continue
		}
		head := t.Name
		if end := strings.IndexByte(head[len(shared):], '/'); end >= 0 {
			head = head[:len(shared)+end+1]
		}
		i, known := index[head]
		if !known && len(list) == maxDivisions {
			continue
		}
		if !known {
			i = len(list)
			index[head] = i
			list = append(list, model.BranchTotal{Filter: head})
			if head != t.Name {
				list[i].Filter += "#"
			}
		}
		list[i].Topics++
		list[i].Add(t.Sum)
	}
	slices.SortFunc(list, func(a, b model.BranchTotal) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), b.Topics-a.Topics, strings.Compare(a.Filter, b.Filter))
	})
	return list[:min(len(list), n)]
}

// sharedBranch is the levels that all the topics start with. It is empty, or ends in a slash.
func sharedBranch(topics iter.Seq[rates.Topic]) string {
	shared, first := "", true
	for t := range topics {
		if topic.IsSystem(t.Name) {
			continue
		}
		if first {
			shared = t.Name[:strings.LastIndexByte(t.Name, '/')+1]
			first = false
		}
		for !strings.HasPrefix(t.Name, shared) {
			shared = shared[:strings.LastIndexByte(shared[:len(shared)-1], '/')+1]
		}
	}
	return shared
}
