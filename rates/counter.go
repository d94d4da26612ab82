// Package rates counts messages per topic, and totals them per branch and per filter.
//
// A Counter is the hot half: it only adds to the current second. A Meter is
// the cold half: it collects those counts once a second and answers questions,
// under a lock of its own, so that counting never waits for a reader.
package rates

import (
	"hash/maphash"
	"sync"
	"unsafe"

	"mqttaudit/internal/wire"
)

const (
	// DefaultMaxTopics is how many topics get figures of their own.
	DefaultMaxTopics = 2_000_000
	// nameBudget is the mean name length that the topic limit allows for.
	nameBudget = 128

	chunkBits = 12 // topics are stored in chunks, so that growth copies nothing
	chunkSize = 1 << chunkBits
	chunkMask = chunkSize - 1
	nameBits  = 18 // a name chunk holds four of the longest names
	nameMask  = 1<<nameBits - 1

	// Past this many topics the table no longer fits the CPU's cache.
	prefetchAbove = 8192
)

// entry is a topic's name and its counts since the last tick. Tables hold no
// pointers, so the garbage collector never scans them.
type entry struct {
	nameAt   uint32
	nameLen  uint16
	qos      QoSSet
	messages uint32
	overhead uint32 // wire bytes that are not payload
	payload  uint64
}

// directory names the topics. Names never change, so a copy stays readable
// while the Counter appends to the original.
type directory struct {
	entries []*[chunkSize]entry
	names   []*[1 << nameBits]byte
	count   int
}

func (d *directory) entry(i int) *entry { return &d.entries[i>>chunkBits][i&chunkMask] }

func (d *directory) nameOf(e *entry) string {
	return unsafe.String(&d.names[e.nameAt>>nameBits][e.nameAt&nameMask], e.nameLen)
}

func (d *directory) name(i int) string { return d.nameOf(d.entry(i)) }

// Counter counts PUBLISH packets without allocating.
type Counter struct {
	// Ignore, if set, is asked about each topic that is new, and must take no lock. Set it before counting.
	Ignore func(name string) bool

	mu sync.Mutex
	directory
	slots      []uint64 // open addressing: 32 bits of hash, then the entry's index plus one
	seed       maphash.Seed
	nameEnd    int
	maxTopics  int
	overflow   Sum // messages on topics past the limit, since the last tick
	unnamed    Sum
	dirty      bool   // something was counted since the last tick
	prefetched uint64 // never read: it keeps the compiler from dropping the loads of prefetch
}

func (c *Counter) hash(name string) uint32 { return uint32(maphash.String(c.seed, name)) }

// Add counts messages. With published set, their QoS is the publisher's.
func (c *Counter) Add(batch []wire.Publish, published bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dirty = true
	var hashes [wire.BatchSize]uint32
	for i := range batch {
		hashes[i] = c.hash(batch[i].Name())
	}
	if c.count > prefetchAbove {
		c.prefetch(hashes[:len(batch)])
	}
	for i := range batch {
		p := &batch[i]
		e := c.find(p.Name(), hashes[i])
		if e == nil {
			if !c.ignores(p.Name()) {
				c.overflow.Add(Sum{1, uint64(p.PayloadLen), uint64(p.Size)})
			}
			continue
		}
		e.messages++
		e.payload += uint64(p.PayloadLen)
		e.overhead += p.Size - p.PayloadLen
		if published {
			e.qos |= 1 << p.QoS
		}
	}
}

// AddUnnamed counts a message whose topic is not known.
func (c *Counter) AddUnnamed(p *wire.Publish) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unnamed.Add(Sum{1, uint64(p.PayloadLen), uint64(p.Size)})
}

// NoteQoS records the publishers' QoS without counting the messages.
func (c *Counter) NoteQoS(batch []wire.Publish) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dirty = true
	for i := range batch {
		p := &batch[i]
		if e := c.find(p.Name(), c.hash(p.Name())); e != nil {
			e.qos |= 1 << p.QoS
		}
	}
}

// prefetch touches every slot, then every entry, then every name, so that the
// cache misses of a batch overlap. It triples the speed at a million topics.
func (c *Counter) prefetch(hashes []uint32) {
	var slots [wire.BatchSize]uint64
	var names [wire.BatchSize]uint32
	mask := uint32(len(c.slots) - 1)
	for i, h := range hashes {
		slots[i] = c.slots[h&mask]
	}
	for i, h := range hashes {
		for at := h; slots[i] != 0 && uint32(slots[i]>>32) != h; {
			at++
			slots[i] = c.slots[at&mask]
		}
	}
	for i := range hashes {
		if slots[i] != 0 {
			names[i] = c.entry(int(uint32(slots[i])) - 1).nameAt
		}
	}
	for _, at := range names[:len(hashes)] {
		chunk := c.names[at>>nameBits]
		c.prefetched += uint64(chunk[at&nameMask]) + uint64(chunk[(at+56)&nameMask])
	}
}

// find returns a topic's entry, or nil if it is ignored, or is new and there is no room.
func (c *Counter) find(name string, hash uint32) *entry {
	e, free := c.lookup(name, hash)
	if e == nil && !c.ignores(name) {
		e = c.insert(name, hash, free)
	}
	return e
}

func (c *Counter) ignores(name string) bool { return c.Ignore != nil && c.Ignore(name) }

// lookup returns a topic's entry, or else the slot where it belongs.
func (c *Counter) lookup(name string, hash uint32) (e *entry, free uint32) {
	mask := uint32(len(c.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := c.slots[at]
		if slot == 0 {
			return nil, at
		}
		if uint32(slot>>32) == hash {
			if e := c.entry(int(uint32(slot)) - 1); c.nameOf(e) == name {
				return e, at
			}
		}
	}
}

func (c *Counter) insert(name string, hash, at uint32) *entry {
	if c.count == c.maxTopics || c.nameEnd >= c.maxTopics*nameBudget {
		return nil
	}
	if c.nameEnd+len(name) >= len(c.names)<<nameBits {
		c.nameEnd = len(c.names) << nameBits
		c.names = append(c.names, new([1 << nameBits]byte))
	}
	if c.count == len(c.entries)*chunkSize {
		c.entries = append(c.entries, new([chunkSize]entry))
	}
	e := c.entry(c.count)
	e.nameAt = uint32(c.nameEnd)
	e.nameLen = uint16(len(name))
	c.nameEnd += copy(c.names[len(c.names)-1][c.nameEnd&nameMask:], name)
	c.count++
	c.slots[at] = uint64(hash)<<32 | uint64(c.count)
	if c.count*2 > len(c.slots) {
		c.grow()
	}
	return e
}

func (c *Counter) grow() {
	old := c.slots
	c.slots = make([]uint64, 2*len(old))
	mask := uint32(len(c.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) & mask
		for c.slots[at] != 0 {
			at = (at + 1) & mask
		}
		c.slots[at] = slot
	}
}

// Has reports whether a topic has been counted.
func (c *Counter) Has(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, _ := c.lookup(name, c.hash(name))
	return e != nil
}

// Topics is the number of topics so far.
func (c *Counter) Topics() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.count
}
