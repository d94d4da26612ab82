// Package wire walks MQTT packets in place, for the probe's tap and for captures.
package wire

import (
	"errors"
	"fmt"
)

// Type is an MQTT control packet type.
type Type byte

// The control packet types.
const (
	Connect Type = iota + 1
	Connack
	PublishType
	Puback
	Pubrec
	Pubrel
	Pubcomp
	Subscribe
	Suback
	Unsubscribe
	Unsuback
	Pingreq
	Pingresp
	Disconnect
	Auth
)

// MaxBuffered is the most that a Scanner holds of one packet: a control
// packet, a PUBLISH header or a wanted payload. Other payloads are skipped.
const MaxBuffered = 1 << 20

// BatchSize is the most PUBLISH packets in one call of Handler.Publishes.
const BatchSize = 64

// ErrMalformed means that the stream is not MQTT from here on.
var ErrMalformed = errors.New("malformed MQTT packet")

// Handler receives a stream's packets in order.
type Handler interface {
	// Publishes may reorder and overwrite its argument.
	Publishes([]Publish)
	Control(first byte, body []byte) error
}

// Scanner splits one direction of a connection into packets.
type Scanner struct {
	V5 bool
	// WantPayload, if set, says which topics' payloads to gather across reads.
	WantPayload func(topic []byte) bool

	pending []byte // the start of a packet that the last Feed cut
	need    int    // its length before another try is worthwhile
	skip    int    // payload bytes still to pass over
}

// Batch is scratch space for Feed, which any number of Scanners may share.
type Batch struct {
	packets [BatchSize]Publish
	n       int
}

func (b *Batch) flush(h Handler) {
	if n := b.n; n > 0 {
		b.n = 0
		h.Publishes(b.packets[:n])
	}
}

// Feed passes the packets in data to h. After an error, Reset the Scanner.
func (s *Scanner) Feed(data []byte, b *Batch, h Handler) error {
	defer b.flush(h)
	for len(data) > 0 {
		switch {
		case s.skip > 0:
			n := min(s.skip, len(data))
			s.skip -= n
			data = data[n:]
		case len(s.pending) > 0:
			n := min(s.need-len(s.pending), len(data))
			s.pending = append(s.pending, data[:n]...)
			data = data[n:]
			if len(s.pending) < s.need {
				return nil
			}
			size, err := s.packet(s.pending, b, h)
			if err != nil {
				return err
			}
			if size > 0 {
				b.flush(h) // it points into pending
				s.skip = size - len(s.pending)
				s.pending = s.pending[:0]
				if cap(s.pending) > 4096 {
					s.pending = nil
				}
			}
		default:
			size, err := s.packet(data, b, h)
			if err != nil {
				return err
			}
			if size == 0 {
				s.pending = append(s.pending, data...)
				return nil
			}
			n := min(size, len(data))
			s.skip = size - n
			data = data[n:]
		}
	}
	return nil
}

// Skip passes over n bytes that were never seen. It reports whether they lay
// inside one payload, so that the packet boundaries are still known.
func (s *Scanner) Skip(n int) bool {
	if n > s.skip {
		return false
	}
	s.skip -= n
	return true
}

// Reset forgets any packet in progress.
func (s *Scanner) Reset() {
	s.pending = nil
	s.skip = 0
}

// Buffered is the memory that the Scanner holds, in bytes.
func (s *Scanner) Buffered() int { return cap(s.pending) }

// packet handles the packet that starts data and returns its whole size, or 0
// after setting s.need if too little of it is there.
func (s *Scanner) packet(data []byte, b *Batch, h Handler) (int, error) {
	length, n := Varint(data[1:])
	if n <= 0 {
		return 0, s.wait(len(data)+1, n < 0)
	}
	start, size := 1+n, 1+n+length
	if Type(data[0]>>4) != PublishType {
		if len(data) < size {
			return 0, s.wait(size, false)
		}
		b.flush(h)
		return size, h.Control(data[0], data[start:size])
	}

	data = data[:min(size, len(data))]
	p := &b.packets[b.n]
	if need := p.parse(data, start, size, s.V5); need > 0 {
		return 0, s.wait(need, need > size)
	}
	if len(data) < size && size <= MaxBuffered && s.WantPayload != nil && s.WantPayload(p.Topic) {
		return 0, s.wait(size, false)
	}
	b.n++
	if b.n == BatchSize {
		b.flush(h)
	}
	return size, nil
}

func (s *Scanner) wait(need int, malformed bool) error {
	s.need = need
	switch {
	case malformed:
		return ErrMalformed
	case need > MaxBuffered:
		return fmt.Errorf("%w: a header of more than %d bytes", ErrMalformed, MaxBuffered)
	}
	return nil
}
