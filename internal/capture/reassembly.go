package capture

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/tcpassembly"
)

type factory struct{ *Capture }

func (f factory) New(_, _ gopacket.Flow) tcpassembly.Stream { return f.opening }

func (h *half) assemble(s segment) {
	t := s.tcp
	if !h.assembling {
		if !t.SYN && len(t.Payload)+s.missing == 0 {
			return
		}
		h.opening = h
		h.assembling = true
		if !t.SYN { // the assembler would wait for one
			syn := *t
			syn.SYN = true
			syn.FIN = false
			syn.RST = false
			syn.Seq = t.Seq - 1
			syn.Payload = nil
			h.assembler.AssembleWithTimestamp(h.flow, &syn, h.now)
		}
	}
	h.padding = s.missing
	if s.missing > 0 { // padded, so that the next segment need not wait for it
		t.Payload = append(bytes.Clone(t.Payload), make([]byte, s.missing)...)
	}
	h.assembler.AssembleWithTimestamp(h.flow, t, h.now)
	h.padding = 0
}

// Reassembled implements tcpassembly.Stream.
func (h *half) Reassembled(pieces []tcpassembly.Reassembly) {
	for _, piece := range pieces {
		if h.flushing {
			h.collect(piece)
		} else {
			h.take(piece)
		}
	}
}

// take reads the next piece of the stream.
func (h *half) take(piece tcpassembly.Reassembly) {
	if h.closed {
		return
	}
	if piece.Skip > 0 {
		h.bytes += uint64(piece.Skip)
		h.skip(piece.Skip)
		if h.name != "" && !h.tls {
			h.lost.holes++
		}
	}
	if len(piece.Bytes) == 0 {
		return
	}
	h.bytes += uint64(len(piece.Bytes))
	h.segments++
	padding := min(h.padding, len(piece.Bytes))
	h.padding = 0
	if padding > 0 {
		h.lost.truncated++
	}
	if !h.synced && !h.ws { // the padding shows where the segment ends
		padding = 0
	}
	if padding < len(piece.Bytes) {
		h.data(piece.Bytes[:len(piece.Bytes)-padding], piece.Seen)
	}
	if padding > 0 {
		h.skip(padding)
	}
	if h.tls {
		h.weigh()
	}
}

// ReassemblyComplete implements tcpassembly.Stream.
func (h *half) ReassemblyComplete() { h.assembling = false }

// data takes a segment's worth of the stream.
func (h *half) data(data []byte, at time.Time) {
	switch cn := h.conn; {
	case cn.tls:
	case cn.name == "" && !cn.ws && isTLSRecord(data, cn.opened && h.segments == 1):
		cn.tls = true
		cn.sawTLS = true
		cn.wire.Encrypted = true
		cn.release()
	case cn.ws:
		h.frames.feed(data, func(payload []byte) { h.mqtt(payload, at) })
	case h.segments == 1 && cn.name == "" && bytes.HasPrefix(data, []byte("GET ")):
		cn.ws = true
		cn.halves[0].frames.inHeader = true
		cn.halves[1].frames.inHeader = true
		h.data(data, at)
	default:
		h.mqtt(data, at)
	}
}

// isTLSRecord recognises a handshake at the start of a connection, or else
// whole records of application data.
func isTLSRecord(data []byte, atStart bool) bool {
	if len(data) > 5 && atStart && data[0] == 0x16 && data[1] == 3 {
		return true
	}
	for len(data) > 5 && (data[0] == 0x17 || data[0] == 0x16) && data[1] == 3 && data[2] >= 1 && data[2] <= 3 {
		size := 5 + int(binary.BigEndian.Uint16(data[3:]))
		if size >= len(data) {
			return size <= 5+(1<<14)+2048
		}
		data = data[size:]
	}
	return false
}

// skip passes over bytes that the capture lacks.
func (h *half) skip(n int) {
	if h.tls {
		return
	}
	h.decide(true)
	if h.ws && !h.frames.skip(n) || !h.scanner.Skip(n) {
		h.scanner.Reset()
		h.synced = false
	}
}
