package host

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// socket is a TCP socket that listens.
type socket struct {
	address    netip.AddrPort
	uid, inode uint64
}

// listening lists the listening sockets in the network namespace of a process's folder.
func listening(folder string) []socket {
	fs, err := procfs.NewFS(folder)
	if err != nil {
		return nil
	}
	v4, _ := fs.NetTCP()  //nolint:staticcheck // netlink, its successor, takes root for another namespace
	v6, _ := fs.NetTCP6() //nolint:staticcheck // the same; it is missing where IPv6 is off
	var sockets []socket
	for _, line := range slices.Concat(v4, v6) {
		if ip, _ := netip.AddrFromSlice(line.LocalAddr); line.St == unix.BPF_TCP_LISTEN {
			sockets = append(sockets, socket{netip.AddrPortFrom(ip.Unmap(), uint16(line.LocalPort)), line.UID, line.Inode})
		}
	}
	return sockets
}

func (p *process) listening() []socket {
	if p.sharesNetwork() {
		return p.ownSockets()
	}
	return listening(p.path())
}

// answering picks the socket that a connection to an address of its namespace reaches.
func answering(sockets []socket, to netip.AddrPort) (socket, bool) {
	binds := []netip.Addr{to.Addr(), netip.IPv6Unspecified()}
	if to.Addr().Is4() {
		binds = slices.Insert(binds, 1, netip.IPv4Unspecified())
	}
	for _, bind := range binds {
		for _, s := range sockets {
			if s.address == netip.AddrPortFrom(bind, to.Port()) {
				return s, true
			}
		}
	}
	return socket{}, false
}

// sharesNetwork reports whether a process is in this one's network namespace. The
// link that would tell takes root, but each namespace has its own files in /proc/PID/net.
func (p *process) sharesNetwork() bool {
	theirs, theirErr := os.Stat(p.path("net", "tcp"))
	ours, ourErr := os.Stat("/proc/self/net/tcp")
	return theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
}

var localRoute = regexp.MustCompile(`\|-- ([\d.]+)\n\s+/32 host LOCAL`)

// addresses lists the IPv4 addresses at which other namespaces reach the process's.
func (p *process) addresses() (addresses []netip.Addr) {
	routes, _ := os.ReadFile(p.path("net", "fib_trie"))
	for _, match := range localRoute.FindAllSubmatch(routes, -1) {
		if ip, err := netip.ParseAddr(string(match[1])); err == nil && !ip.IsLoopback() {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}

// isLocal reports whether an address is one of this network namespace's.
func isLocal(ip netip.Addr) bool {
	own, _ := net.InterfaceAddrs()
	return ip.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr() == ip
	})
}

// dialer connects from inside the process's network namespace. It holds that
// open, because the process's ID may pass to another.
func (p *process) dialer() (Dialer, error) {
	namespace, err := os.Open(p.path("ns", "net"))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			if nsErr := within(namespace, func() { conn, err = new(net.Dialer).DialContext(ctx, network, address) }); nsErr != nil {
				err = fmt.Errorf("cannot enter the broker's network namespace: %w", nsErr)
			}
		}()
		<-done
		return conn, err
	}, nil
}

// within calls f in another network namespace. Its goroutine must then end: a
// thread that could not come back stays locked, and so ends with it.
func within(namespace *os.File, f func()) error {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	f()
	if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
		runtime.UnlockOSThread()
	}
	return nil
}
