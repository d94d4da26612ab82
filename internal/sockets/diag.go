package sockets

import (
	"encoding/binary"
	"errors"
	"net/netip"
)

// The layout of sock_diag's messages, from linux/inet_diag.h and linux/tcp.h.
const (
	familyIPv4, familyIPv6 = 2, 10
	protocolTCP            = 6
	stateEstablished       = 1

	requestSize       = 56 // inet_diag_req_v2
	attributeBytecode = 1
	opJump            = 1
	opLocalPort       = 7 // INET_DIAG_BC_S_COND

	replySize        = 72 // inet_diag_msg
	attributeTCPInfo = 2
	bytesAckedAt     = 120 // in tcp_info
	bytesReceivedAt  = 128
)

var native = binary.NativeEndian

// request asks for the established connections of some listeners, with their counters.
func request(family byte, listeners []Listener) []byte {
	b := make([]byte, requestSize)
	b[0], b[1], b[2] = family, protocolTCP, 1<<(attributeTCPInfo-1)
	native.PutUint32(b[4:], 1<<stateEstablished)
	filter := portFilter(listeners)
	b = native.AppendUint16(b, uint16(4+len(filter)))
	b = native.AppendUint16(b, attributeBytecode)
	return append(b, filter...)
}

// portFilter is a program for the kernel. Each step says how far to go on if it holds, and if
// it does not. A socket is accepted by reaching the very end, and rejected by going past it.
func portFilter(listeners []Listener) (program []byte) {
	const testSize, jumpSize = 12, 4
	size := len(listeners)*(testSize+jumpSize) - jumpSize
	for _, l := range listeners {
		program = native.AppendUint16(append(program, opLocalPort, testSize), testSize+jumpSize)
		program = native.AppendUint32(append(program, 0, 0, 0, 0), uint32(l.Port)) // on any address
		if rest := size - len(program); rest > 0 {
			program = native.AppendUint16(append(program, opJump, jumpSize), uint16(rest))
		}
	}
	return program
}

var errNoCounters = errors.New("the kernel does not count a connection's bytes; Linux 4.1 and later do")

// parseReply reads one connection, and the local address that it came to.
func parseReply(b []byte) (c Connection, local netip.AddrPort, err error) {
	if len(b) < replySize {
		return c, local, errNoCounters
	}
	info := attribute(b[replySize:], attributeTCPInfo)
	if len(info) < bytesReceivedAt+8 {
		return c, local, errNoCounters
	}
	address := func(portAt, ipAt int) netip.AddrPort {
		ip := netip.AddrFrom16([16]byte(b[ipAt:])).Unmap()
		if b[0] == familyIPv4 {
			ip = netip.AddrFrom4([4]byte(b[ipAt:]))
		}
		return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(b[portAt:]))
	}
	c.Peer = address(6, 24)
	c.Cookie = uint64(native.Uint32(b[44:])) | uint64(native.Uint32(b[48:]))<<32
	c.Queued = uint64(native.Uint32(b[60:]))
	c.Written = native.Uint64(info[bytesAckedAt:]) + c.Queued
	c.Received = native.Uint64(info[bytesReceivedAt:])
	return c, address(4, 8), nil
}

// attribute finds a netlink attribute in place. The library's decoder would copy each one.
func attribute(b []byte, kind uint16) []byte {
	for len(b) >= 4 {
		size := int(native.Uint16(b))
		if size < 4 || size > len(b) {
			return nil
		}
		if native.Uint16(b[2:]) == kind {
			return b[4:size]
		}
		b = b[min((size+3)&^3, len(b)):]
	}
	return nil
}
