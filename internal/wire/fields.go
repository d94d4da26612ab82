package wire

import "encoding/binary"

// Fields reads the fields of a packet body. Past the end it yields zeros and
// sets Bad, so that callers check once.
type Fields struct {
	Rest []byte
	Bad  bool
}

// Take reads n bytes.
func (f *Fields) Take(n int) []byte {
	if n > len(f.Rest) {
		f.Rest = nil
		f.Bad = true
		return nil
	}
	field := f.Rest[:n]
	f.Rest = f.Rest[n:]
	return field
}

// Uint reads a big-endian integer of size bytes.
func (f *Fields) Uint(size int) (n uint32) {
	for _, c := range f.Take(size) {
		n = n<<8 | uint32(c)
	}
	return n
}

// Bytes reads a string or binary field with its two-byte length.
func (f *Fields) Bytes() []byte { return f.Take(int(f.Uint(2))) }

func (f *Fields) varint() int {
	value, n := Varint(f.Rest)
	if n <= 0 {
		f.Rest = nil
		f.Bad = true
		return 0
	}
	f.Rest = f.Rest[n:]
	return value
}

// Properties are the MQTT 5 properties that an audit uses; 0 means absent.
type Properties struct {
	SessionExpiry   uint32
	MaxPacketSize   uint32
	ReceiveMaximum  uint16
	TopicAlias      uint16
	AssignedID      []byte
	ServerReference []byte
}

// Properties reads a property section, which only MQTT 5 has.
func (f *Fields) Properties(v5 bool) Properties {
	if !v5 {
		return Properties{}
	}
	props, ok := parseProperties(f.Take(f.varint()))
	f.Bad = f.Bad || !ok
	return props
}

// parseProperties follows the table in MQTT 5 §2.2.2.2.
func parseProperties(section []byte) (props Properties, ok bool) {
	f := Fields{Rest: section}
	for len(f.Rest) > 0 {
		switch f.Uint(1) {
		case 0x11:
			props.SessionExpiry = f.Uint(4)
		case 0x27:
			props.MaxPacketSize = f.Uint(4)
		case 0x21:
			props.ReceiveMaximum = uint16(f.Uint(2))
		case 0x23:
			props.TopicAlias = uint16(f.Uint(2))
		case 0x12:
			props.AssignedID = f.Bytes()
		case 0x1C:
			props.ServerReference = f.Bytes()
		case 0x01, 0x17, 0x19, 0x24, 0x25, 0x28, 0x29, 0x2A:
			f.Take(1)
		case 0x13, 0x22:
			f.Take(2)
		case 0x02, 0x18:
			f.Take(4)
		case 0x0B:
			f.varint()
		case 0x03, 0x08, 0x09, 0x15, 0x16, 0x1A, 0x1F:
			f.Bytes()
		case 0x26:
			f.Bytes()
			f.Bytes()
		default:
			return props, false
		}
	}
	return props, !f.Bad
}

// Varint reads a Variable Byte Integer and its length: 0 if b ends first, and
// -1 if it is overlong.
func Varint(b []byte) (value, n int) {
	for i, c := range b {
		value |= int(c&0x7F) << (7 * i)
		if c < 0x80 {
			return value, i + 1
		}
		if i == 3 {
			return 0, -1
		}
	}
	return 0, 0
}

// Append appends a packet whose body is the parts in order.
func Append(dst []byte, first byte, parts ...[]byte) []byte {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	dst = binary.AppendUvarint(append(dst, first), uint64(length))
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}
