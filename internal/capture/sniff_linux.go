package capture

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
	"unsafe"

	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// socketBuffer rides out a burst; the default loses packets after a few large segments.
const socketBuffer = 32 << 20

// sniffLag is how long a packet may wait to be read.
const sniffLag = 300 * time.Millisecond

// Sniffer is a capture on a network interface.
type Sniffer struct {
	*Capture
	socket *os.File
	fd     int
}

// Sniff opens an interface, or all of them for "any". It is passive and not
// promiscuous, and the kernel passes on only the ports of the options.
func Sniff(o Options, name string) (*Sniffer, error) {
	index := 0
	if name != "any" {
		iface, err := net.InterfaceByName(name)
		if err != nil {
			return nil, fmt.Errorf("there is no network interface %q; `ip link` lists them, and `any` takes all", name)
		}
		index = iface.Index
	}
	// Protocol 0 receives nothing until the filter is on. SOCK_DGRAM strips any link's header.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if errors.Is(err, os.ErrPermission) {
		return nil, errors.New("--sniff needs the right to capture: use sudo, run `setcap cap_net_raw+ep` on mqttaudit, " +
			"or pipe `sudo tcpdump -U -w - port 1883` into --pcap -")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot capture: %w", err)
	}
	socket := os.NewFile(uintptr(fd), name)
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, socketBuffer) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, socketBuffer)
	}
	program, err := bpf.Assemble(portFilter(o.Ports))
	if err == nil {
		err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER,
			&unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))})
	}
	if err == nil {
		all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		err = unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: index})
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("cannot capture on %s: %w", name, err)
	}
	return &Sniffer{New(o), socket, fd}, nil
}

// Load starts the capture's clock. Packets wait in the socket until Follow.
func (c *Sniffer) Load(context.Context) error {
	c.frame(newDecoder(layers.LinkTypeRaw), nil, time.Now(), true)
	c.goLive(sniffLag)
	return nil
}

// Follow analyses packets until the context ends.
func (c *Sniffer) Follow(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { c.keepReporting(ctx) })
	c.readSocket(ctx)
	wg.Wait()
	c.Finish()
	c.Report()
}

// Close closes the socket.
func (c *Sniffer) Close() { _ = c.socket.Close() }

func (c *Sniffer) readSocket(ctx context.Context) {
	socket := c.socket
	fd := c.fd
	d := newDecoder(layers.LinkTypeRaw)
	context.AfterFunc(ctx, func() { _ = socket.SetReadDeadline(time.Now()) })
	buf := make([]byte, maxFrame)
	for counted := time.Now(); ; {
		n, err := socket.Read(buf)
		now := time.Now()
		if err != nil || now.Sub(counted) > time.Second {
			if stats, err := unix.GetsockoptTpacketStats(fd, unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
				c.mu.Lock()
				c.lost.dropped += int64(stats.Drops)
				c.mu.Unlock()
			}
			counted = now
		}
		if err != nil {
			if ctx.Err() == nil {
				c.fail(err.Error())
			}
			return
		}
		c.frame(d, buf[:n], now, true)
	}
}

// portFilter accepts TCP over IPv4 or IPv6 on the ports. Loopback shows each
// packet twice, so it drops the outgoing copy there.
func portFilter(ports []uint16) []bpf.Instruction {
	reject := bpf.RetConstant{}
	unless := func(cond bpf.JumpTest, value uint32) bpf.Instruction {
		return bpf.JumpIf{Cond: cond, Val: value, SkipTrue: 1}
	}
	program := []bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtLinkLayerType},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: unix.ARPHRD_LOOPBACK, SkipTrue: 3},
		bpf.LoadExtension{Num: bpf.ExtType}, unless(bpf.JumpNotEqual, unix.PACKET_OUTGOING), reject,

		bpf.LoadExtension{Num: bpf.ExtProto},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.ETH_P_IP, SkipTrue: 5},
		unless(bpf.JumpEqual, unix.ETH_P_IPV6), reject,
		bpf.LoadConstant{Dst: bpf.RegX, Val: 40}, bpf.LoadAbsolute{Off: 6, Size: 1}, bpf.Jump{Skip: 2},
		bpf.LoadMemShift{Off: 0}, bpf.LoadAbsolute{Off: 9, Size: 1},
		unless(bpf.JumpEqual, unix.IPPROTO_TCP), reject,
	}
	for _, offset := range []uint32{0, 2} { // the source port, then the destination
		program = append(program, bpf.LoadIndirect{Off: offset, Size: 2})
		for _, port := range ports {
			program = append(program, unless(bpf.JumpNotEqual, uint32(port)), bpf.RetConstant{Val: maxFrame})
		}
	}
	return append(program, reject)
}
