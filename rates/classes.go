package rates

import (
	"encoding/binary"
	"iter"
)

// class is the set of filters that some topics match. Those topics are added up
// once, and their total is handed to each filter.
type class struct {
	// filters is their IDs as varints. Overlapping filters can give every topic
	// a class of its own, so a match has to be small.
	filters string
	newest  int32 // the highest of the IDs
	topics  int32
}

// each yields the IDs of the class's filters.
func (c *class) each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := []byte(c.filters); len(rest) > 0; {
			id, size := binary.Uvarint(rest)
			if !yield(int(id)) {
				return
			}
			rest = rest[size:]
		}
	}
}

// classTable holds the classes that have a topic. Class 0 is the empty set.
type classTable struct {
	classes   []class
	counts    []uint32 // per class: messages in the slice being summed
	byFilters map[string]int32
	unused    []int32
	key       []byte // scratch for join
}

func newClassTable() classTable {
	return classTable{classes: []class{{}}, counts: []uint32{0}, byFilters: map[string]int32{}}
}

// join moves a topic from its class to the one that has these newer filters too.
func (t *classTable) join(from int32, filters []int32) (to int32) {
	t.key = append(t.key[:0], t.classes[from].filters...)
	newest := int32(0)
	for _, id := range filters {
		t.key = binary.AppendUvarint(t.key, uint64(id))
		newest = max(newest, id)
	}
	t.leave(from)
	to, known := t.byFilters[string(t.key)]
	if !known {
		to = t.add(class{filters: string(t.key), newest: newest})
	}
	t.classes[to].topics++
	return to
}

func (t *classTable) add(c class) (id int32) {
	if last := len(t.unused) - 1; last >= 0 {
		id = t.unused[last]
		t.unused = t.unused[:last]
		t.classes[id] = c
	} else {
		id = int32(len(t.classes))
		t.classes = append(t.classes, c)
		t.counts = append(t.counts, 0)
	}
	t.byFilters[c.filters] = id
	return id
}

// leave takes a topic out of its class, and frees the class if that was the last.
func (t *classTable) leave(id int32) {
	if id == 0 {
		return
	}
	c := &t.classes[id]
	c.topics--
	if c.topics == 0 {
		delete(t.byFilters, c.filters)
		*c = class{}
		t.unused = append(t.unused, id)
	}
}
