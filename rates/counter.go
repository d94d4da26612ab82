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
	entrySlab  slab[[chunkSize]entry]
	nameSlab   slab[[1 << nameBits]byte]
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
	var likely [wire.BatchSize]*entry
	if c.count > prefetchAbove {
		c.prefetch(hashes[:len(batch)], likely[:len(batch)])
	}
	for i := range batch {
		p := &batch[i]
		e := likely[i]
		if e == nil || c.nameOf(e) != p.Name() {
			e = c.find(p.Name(), hashes[i])
		}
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

// prefetch finds the first entry with each hash, if there is one. It touches every slot, then every
// entry, then every name, so that the cache misses of a batch overlap. That triples the speed at a
// million topics. The loops that touch do nothing else, so that the CPU can run far ahead in them.
func (c *Counter) prefetch(hashes []uint32, likely []*entry) {
	var touched uint64
	slots, mask := c.slots, uint32(len(c.slots)-1)
	for _, h := range hashes {
		touched += slots[h&mask]
	}
	for i, h := range hashes {
		for at := h; slots[at&mask] != 0; at++ {
			if slot := slots[at&mask]; uint32(slot>>32) == h {
				likely[i] = c.entry(int(uint32(slot)) - 1)
				break
			}
		}
	}
	for _, e := range likely {
		if e != nil {
			touched += uint64(e.nameAt) + e.payload // an entry, like a name, may end in the next cache line
		}
	}
	var names [wire.BatchSize]string
	for i, e := range likely {
		if e != nil {
			names[i] = c.nameOf(e)
		}
	}
	for _, name := range names[:len(likely)] {
		if name != "" {
			touched += uint64(name[0]) + uint64(name[len(name)-1])
		}
	}
	c.prefetched = touched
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
		c.names = append(c.names, c.nameSlab.next(len(c.names)))
	}
	if c.count == len(c.entries)*chunkSize {
		c.entries = append(c.entries, c.entrySlab.next(len(c.entries)))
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
	c.slots = makeTable[uint64](2 * len(old))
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
