//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"math/rand"
	"net"
	"strings"
	"time"
)

// writeLoop sends queued replies, and the stream in batches between them.
func (s *session) writeLoop() {
	pace := time.AfterFunc(time.Hour, func() {
		s.mu.Lock() // or the signal could come before the Wait it is meant for
		defer s.mu.Unlock()
		s.wake.Signal()
	})
	defer pace.Stop()
	var replies []byte

	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		from := s.issued
		count := s.reserve(pace)
		if count == 0 && len(s.replies) == 0 {
			if s.ended {
				return
			}
			s.wake.Wait()
			continue
		}
		replies, s.replies = s.replies, replies[:0]

		s.mu.Unlock()
		out := net.Buffers{replies}
		if count > 0 {
			out = append(out, s.batch.fill(from, count))
		}
		_, err := out.WriteTo(s.conn)
		s.mu.Lock()

		if err != nil {
			return // the reader meets the same failure
		}
		s.sent += count
		s.noteProgress()
	}
}

// reserve claims as many packets as -n, -rate and the in-flight window allow
// now. If the rate allows none, it sets pace to fire when the next is due.
func (s *session) reserve(pace *time.Timer) int {
	cfg := &s.b.cfg
	if !s.flowing || s.ended {
		return 0
	}
	count := min(cfg.n-s.issued, s.batch.capacity)
	if cfg.rate > 0 && count > 0 {
		late := time.Since(s.start).Seconds() - float64(s.issued)/cfg.rate
		if late < 0 {
			pace.Reset(time.Duration(-late * float64(time.Second)))
			return 0
		}
		count = int(min(float64(count), late*cfg.rate+1))
	}
	if s.qos > 0 {
		count = min(count, s.window-(s.issued-s.acked))
		for i := 0; i < count; i++ {
			id := packetID(s.issued + i)
			if s.expect[id] != 0 { // acknowledged out of order, and this one not yet
				count = i
				break
			}
			s.expect[id] = [...]byte{1: puback, 2: pubrec}[s.qos]
		}
	}
	s.issued += count
	return count
}

func packetID(seq int) uint16 { return uint16(seq%maxPacketID + 1) }

// batch is a run of PUBLISH packets, encoded once. Only topic digits and packet
// identifiers are rewritten before a write, so memory is the same for any
// number of topics.
type batch struct {
	buf            []byte
	size, capacity int // bytes per packet, and packets in buf
	topicAt        int // offset of the topic name in a packet
	hasID          bool

	// Each pass visits every topic once, with a new stride, so that a client
	// gains nothing from storing topics in the order it first saw them.
	topics, topic, stride int
	rng                   *rand.Rand
}

func (s *session) newBatch(subID int) batch {
	body := appendString(nil, topicShape)
	if s.qos > 0 {
		body = append(body, 0, 0)
	}
	var props []byte
	if subID > 0 {
		props = binary.AppendUvarint([]byte{propSubscriptionID}, uint64(subID))
	}
	body = append(s.appendProperties(body, props), jsonPayload(s.b.cfg.payload)...)
	packet := appendPacket(nil, publish<<4|s.qos<<1, body)
	capacity := max(1, batchBytes/len(packet))
	return batch{
		buf:      bytes.Repeat(packet, capacity),
		size:     len(packet),
		capacity: capacity,
		topicAt:  len(packet) - len(body) + 2,
		hasID:    s.qos > 0,
		topics:   s.b.cfg.topics,
		rng:      rand.New(rand.NewSource(1)), // the same order on every run
	}
}

// fill returns packets number from to from+count-1. Calls must be in sequence.
func (b *batch) fill(from, count int) []byte {
	for i := 0; i < count; i++ {
		if (from+i)%b.topics == 0 {
			for ok := false; !ok; ok = gcd(b.stride, b.topics) == 1 {
				b.stride = 1 + b.rng.Intn(b.topics)
			}
		}
		name := b.buf[i*b.size+b.topicAt:]
		putDigits(name[16:18], b.topic/sensors%packs+1)
		putDigits(name[33:38], b.topic/sensors/packs)
		putDigits(name[58:60], b.topic%sensors)
		if b.hasID {
			binary.BigEndian.PutUint16(name[len(topicShape):], packetID(from+i))
		}
		b.topic = (b.topic + b.stride) % b.topics
	}
	return b.buf[:count*b.size]
}

func putDigits(dst []byte, n int) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = '0' + byte(n%10)
		n /= 10
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// jsonPayload returns exactly size bytes of JSON: an object if one fits, or
// else a number.
func jsonPayload(size int) string {
	const head, tail = `{"ts":1700000000000,"value":21.5,"unit":"C","quality":"good","note":"`, `"}`
	if pad := size - len(head) - len(tail); pad >= 0 {
		return head + strings.Repeat("x", pad) + tail
	}
	return strings.Repeat("1", size)
}
