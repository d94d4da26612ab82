package capture

import (
	"bytes"
	"encoding/binary"
)

// deframer unwraps one direction of a WebSocket. Frames need not line up with
// MQTT packets, so it passes on their bytes as they come.
type deframer struct {
	inHeader bool   // of HTTP
	pending  []byte // the end of that header so far, or the start of a frame's
	frame    wsFrame
	done     int // bytes of the frame so far
	out      []byte
}

type wsFrame struct {
	length int
	data   bool // not a control frame
	mask   [4]byte
}

// parseFrame returns the header's size: 0 if it is incomplete, and -1 if this
// is no frame that MQTT could be in.
func parseFrame(b []byte) (f wsFrame, size int) {
	if len(b) < 2 {
		return f, 0
	}
	switch b[0] {
	case 0x00, 0x02, 0x80, 0x82:
		f.data = true
	case 0x88, 0x89, 0x8A:
	default:
		return f, -1
	}
	f.length = int(b[1] & 0x7F)
	extended := 0 // bytes of a longer length that follow
	switch f.length {
	case 126:
		extended = 2
	case 127:
		extended = 8
	}
	size = 2 + extended + 4*int(b[1]>>7)
	if len(b) < size {
		return f, 0
	}
	switch extended {
	case 2:
		f.length = int(binary.BigEndian.Uint16(b[2:]))
	case 8:
		long := binary.BigEndian.Uint64(b[2:])
		f.length = int(long)
		if long > 1<<29 {
			return f, -1
		}
	}
	copy(f.mask[:], b[2+extended:size])
	return f, size
}

// feed unwraps one segment. After a frame that makes no sense it drops the rest,
// and tries again at the start of the next segment.
func (d *deframer) feed(data []byte, use func([]byte)) {
	if d.inHeader {
		d.pending = append(d.pending, data...)
		_, rest, ended := bytes.Cut(d.pending, []byte("\r\n\r\n"))
		if !ended {
			d.pending = bytes.Clone(d.pending[max(0, len(d.pending)-3):])
			return
		}
		data = rest
		d.pending = nil
		d.inHeader = false
	}
	out := d.out[:0]
	for len(data) > 0 {
		if d.done == d.frame.length {
			had := len(d.pending)
			d.pending = append(d.pending, data[:min(len(data), 14)]...)
			frame, size := parseFrame(d.pending)
			if size == 0 {
				break
			}
			d.pending = d.pending[:0]
			if size < 0 {
				break
			}
			d.frame = frame
			d.done = 0
			data = data[size-had:]
		}
		n := min(len(data), d.frame.length-d.done)
		for i := 0; i < n && d.frame.data; i++ {
			out = append(out, data[i]^d.frame.mask[(d.done+i)&3])
		}
		d.done += n
		data = data[n:]
	}
	if cap(out) <= 4096 {
		d.out = out
	}
	if len(out) > 0 {
		use(out)
	}
}

// skip passes over missing bytes, and reports whether they lay inside one frame.
func (d *deframer) skip(n int) bool {
	d.done += n
	if d.done <= d.frame.length {
		return true
	}
	*d = deframer{}
	return false
}

// isFrames reports whether a segment is whole frames, one of which starts with an MQTT packet.
func isFrames(segment []byte) bool {
	for rest := segment; len(rest) > 0; {
		frame, size := parseFrame(rest)
		if size <= 0 || size+frame.length > len(rest) {
			return false
		}
		rest = rest[size+frame.length:]
	}
	found := false
	new(deframer).feed(segment, func(payload []byte) {
		c, ok := followChain(payload, 0, nil)
		found = ok && c.packets > 0
	})
	return found
}
