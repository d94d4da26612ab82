package wire

import (
	"encoding/binary"
	"unsafe"
)

// Publish is a PUBLISH packet. Its slices are valid only during the call.
type Publish struct {
	Topic      []byte
	Payload    []byte // shorter than PayloadLen unless it happened to be at hand, or was wanted
	Size       uint32 // the whole packet
	PayloadLen uint32
	ID         uint16
	Alias      uint16
	QoS        byte
	Retain     bool
	Dup        bool
}

// Name is the topic as a string, valid for as long as Topic is.
func (p *Publish) Name() string { return unsafe.String(unsafe.SliceData(p.Topic), len(p.Topic)) }

// parse reads a PUBLISH of size bytes whose variable header starts at offset
// at. It returns 0, or the length of data that it needs: more than size if the
// packet is malformed.
func (p *Publish) parse(data []byte, at, size int, v5 bool) (need int) {
	p.QoS = data[0] >> 1 & 3
	p.Retain = data[0]&1 != 0
	p.Dup = data[0]&8 != 0
	p.ID, p.Alias = 0, 0
	if p.QoS == 3 {
		return size + 1
	}
	at += 2
	if at > len(data) {
		return at
	}
	topicEnd := at + int(binary.BigEndian.Uint16(data[at-2:]))
	end := topicEnd
	if p.QoS > 0 {
		end += 2
	}
	if end > len(data) {
		return end
	}
	p.Topic = data[at:topicEnd]
	if p.QoS > 0 {
		p.ID = binary.BigEndian.Uint16(data[topicEnd:])
	}
	if v5 {
		length, n := Varint(data[end:])
		if n < 0 {
			return size + 1
		}
		if n == 0 {
			return len(data) + 1
		}
		end += n + length
		if end > len(data) {
			return end
		}
		if length > 0 {
			props, ok := parseProperties(data[end-length : end])
			if !ok {
				return size + 1
			}
			p.Alias = props.TopicAlias
		}
	}
	p.Payload = data[end:]
	p.Size = uint32(size)
	p.PayloadLen = uint32(size - end)
	return 0
}

// PropertiesLen is the length of the MQTT 5 properties, without the bytes that state it.
func (p *Publish) PropertiesLen() int {
	n := withoutLength(int(p.Size)-1) - 2 - len(p.Topic) - int(p.PayloadLen)
	if p.QoS > 0 {
		n -= 2
	}
	return max(0, withoutLength(n))
}

// withoutLength is the size of a field that takes n bytes together with the varint before it.
func withoutLength(n int) int {
	width := 1
	for n-width >= 1<<(7*width) {
		width++
	}
	return n - width
}
