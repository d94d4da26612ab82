package rates

import (
	"cmp"
	"iter"
	"slices"
)

// Busiest returns the n topics with the most messages, or all if n is 0.
func Busiest(topics iter.Seq[Topic], n int) []Topic {
	top := []Topic{}
	full := false
	trim := func() {
		slices.SortFunc(top, busierFirst)
		full = n > 0 && len(top) >= n
		if full {
			top = top[:n]
		}
	}
	for t := range topics {
		if full && busierFirst(t, top[n-1]) > 0 {
			continue
		}
		top = append(top, t)
		if len(top) == 2*n {
			trim()
		}
	}
	trim()
	return top
}

func busierFirst(a, b Topic) int {
	if a.Messages != b.Messages {
		return cmp.Compare(b.Messages, a.Messages)
	}
	return cmp.Compare(a.Name, b.Name)
}
