package rates

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// maxClassBytes holds about 60 million matches. Past it, topics are matched again whenever they are added up.
const maxClassBytes = 128 << 20

// class is the set of filters that some topics match. Those topics are added up
// once, and their total is handed to each filter.
type class struct {
	// filters is their IDs as varints. Overlapping filters can give every topic
	// a class of its own, so a match has to be small.
	filters string
	newest  int32 // the highest of the IDs
	topics  int32
}

// filtersOf yields the IDs of a class's filters.
func (f *filterSet) filtersOf(class int) iter.Seq[int] {
	return func(yield func(int) bool) {
		rest := []byte(f.classes[class].filters)
		if topic, ok := f.unlisted[int32(class)]; ok {
			rest = appendIDs(nil, f.match(nil, topic))
		}
		for len(rest) > 0 {
			id, size := binary.Uvarint(rest)
			if !yield(int(id)) {
				return
			}
			rest = rest[size:]
		}
	}
}

func appendIDs(to []byte, ids []int32) []byte {
	for _, id := range ids {
		to = binary.AppendUvarint(to, uint64(id))
	}
	return to
}

// classTable holds the classes that have a topic. Class 0 is the empty set.
type classTable struct {
	classes   []class
	counts    []uint32 // per class: messages in the slice being summed
	byFilters map[string]int32
	// unlisted has the one topic of each class whose filters there was no room for.
	unlisted map[int32]string
	unused   []int32
	room     int    // in bytes, for more filters
	key      []byte // scratch for join
}

func newClassTable() classTable {
	return classTable{classes: []class{{}}, counts: []uint32{0}, byFilters: map[string]int32{}, unlisted: map[int32]string{}, room: maxClassBytes}
}

// join moves a topic from its class to the one that has these newer filters too.
func (t *classTable) join(topic string, from int32, filters []int32) (to int32) {
	newest := slices.Max(filters)
	if _, ok := t.unlisted[from]; ok {
		t.classes[from].newest = newest
		return from
	}
	t.key = appendIDs(append(t.key[:0], t.classes[from].filters...), filters)
	t.leave(from)
	to, known := t.byFilters[string(t.key)]
	switch {
	case known:
	case len(t.key) > t.room:
		to = t.add(class{newest: newest})
		t.unlisted[to] = strings.Clone(topic)
	default:
		to = t.add(class{filters: string(t.key), newest: newest})
		t.byFilters[t.classes[to].filters] = to
		t.room -= len(t.key)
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
		delete(t.unlisted, id)
		t.room += len(c.filters)
		*c = class{}
		t.unused = append(t.unused, id)
	}
}
