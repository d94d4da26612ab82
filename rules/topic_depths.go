package rules

import (
	"slices"
	"strings"
)

// likeTopics is those with the same first and last level, by their depth.
type likeTopics map[[2]string]map[int]*examples

func (l likeTopics) add(name string, depth int) {
	kind := [2]string{name[:strings.IndexByte(name, '/')], name[strings.LastIndexByte(name, '/'):]}
	byDepth := l[kind]
	if byDepth == nil {
		if len(l) == maxShapes {
			return
		}
		byDepth = map[int]*examples{}
		l[kind] = byDepth
	}
	if byDepth[depth] == nil {
		byDepth[depth] = new(examples)
	}
	byDepth[depth].add(name)
}

// odd finds the topics that are a level off, and outnumbered three to one.
func (l likeTopics) odd() (odd examples) {
	for _, byDepth := range l {
		for depth, few := range byDepth {
			for _, usual := range []*examples{byDepth[depth-1], byDepth[depth+1]} {
				if usual != nil && usual.count >= 3*few.count {
					odd.count += few.count
					odd.first = append(odd.first, few.first...)
					break
				}
			}
		}
	}
	slices.Sort(odd.first) // the maps gave them in any order
	odd.first = odd.first[:min(len(odd.first), 3)]
	return odd
}
