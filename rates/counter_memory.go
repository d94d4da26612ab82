package rates

import "unsafe"

const (
	hugePage = 2 << 20
	maxSlab  = 2 * hugePage
)

// makeTable is make for a table without pointers that is read at random. With
// a million topics, finding each page costs as much as reading from it, so a
// large table asks for huge pages.
func makeTable[T any](n int) []T {
	table := make([]T, n)
	if size := n * int(unsafe.Sizeof(table[0])); size > hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size))
	}
	return table
}

// slab is chunks that lie side by side, so that they can share huge pages, and are not yet in use.
type slab[T any] []T

// next returns an empty chunk. Each slab is as large as all those in use, so few topics take little memory.
func (s *slab[T]) next(inUse int) *T {
	if len(*s) == 0 {
		var chunk *T
		*s = makeTable[T](min(inUse+1, maxSlab/int(unsafe.Sizeof(*chunk))))
	}
	chunk := &(*s)[0]
	*s = (*s)[1:]
	return chunk
}
