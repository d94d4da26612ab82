package host

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"mqttaudit/internal/address"
	"mqttaudit/sysreader/broker"
)

const lookupTimeout = 2 * time.Second

// search looks for the broker behind a URL.
type search struct {
	Query
	brokers    []*process
	ownSockets func() []socket
}

func (q search) behindURL(ctx context.Context) (*Broker, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", q.URL.Hostname()) // connecting reports a failure
	port, _ := strconv.ParseUint(q.URL.Port(), 10, 16)
	for _, ip := range ips {
		to := netip.AddrPortFrom(ip.Unmap(), uint16(port))
		if b := q.behind(to); b != nil {
			return b, nil
		}
	}
	return nil, ErrNotFound
}

// behind returns the broker that a connection to an address would reach, or nil.
func (q search) behind(to netip.AddrPort) *Broker {
	if !isLocal(to.Addr()) {
		// Any user can make a network namespace that claims another machine's address.
		return q.owning(to, func(p *process) bool { return p.trusted() && slices.Contains(p.addresses(), to.Addr()) })
	}
	s, open := answering(q.ownSockets(), to)
	if !open {
		return nil
	}
	if b := q.owning(to, (*process).sharesNetwork); b != nil {
		return b
	}
	if target, published := dockerTarget(s.address); published {
		return q.behind(target)
	}
	owner := ownerOf(s)
	if owner.PID != 0 {
		if name, _ := owner.Comm(); slices.Contains(tunnels, name) {
			return nil
		}
	}
	l := Listener{At: to, ConfigListener: broker.ConfigListener{Port: to.Port(), WebSocket: address.IsWebSocket(q.URL)}}
	l.Bound = []netip.Addr{s.address.Addr()}
	l.TLS = q.URL.Scheme == "mqtts" || q.URL.Scheme == "wss"
	return &Broker{PID: owner.PID, Listeners: []Listener{l}}
}

// tunnels is the programs whose port leads to a broker elsewhere, and has few of its connections.
var tunnels = []string{"ssh", "sshd", "sshd-session", "kubectl", "socat", "rootlessport", "rootlesskit", "slirp4netns", "pasta"}

// owning returns the one broker, of those that have an address, whose listener answers there.
func (q search) owning(to netip.AddrPort, hasAddress func(*process) bool) *Broker {
	var owners []*candidate
	for _, p := range q.brokers {
		if !hasAddress(p) {
			continue
		}
		s, open := answering(p.listening(), to)
		if inodes, known := socketInodes(p.Proc); !open || known && !inodes[s.inode] {
			continue
		}
		m := inspect(p, q.Query)
		if i := slices.IndexFunc(m.Listeners, func(l Listener) bool { return l.Port == to.Port() }); i >= 0 {
			m.Chosen = &m.Listeners[i]
			owners = append(owners, m)
		}
	}
	if len(owners) != 1 {
		return nil
	}
	return owners[0].findFiles()
}

// ownerOf returns the process that has a socket open, whose PID is zero if that is hidden.
func ownerOf(s socket) procfs.Proc {
	all, _ := procfs.AllProcs()
	slices.SortFunc(all, func(a, b procfs.Proc) int { return b.PID - a.PID }) // a service, not the systemd that opened its socket
	for _, proc := range all {
		if inodes, _ := socketInodes(proc); inodes[s.inode] {
			return proc
		}
	}
	return procfs.Proc{}
}

// dockerTarget is the container's address that Docker publishes at a socket. Any user can read that from its proxy's command line.
func dockerTarget(at netip.AddrPort) (target netip.AddrPort, published bool) {
	proxies, _ := named("docker-proxy")
	for _, p := range proxies {
		if p.uid != 0 || p.args.Last("-proto") != "tcp" || net.JoinHostPort(p.args.Last("-host-ip"), p.args.Last("-host-port")) != at.String() {
			continue
		}
		target, err := netip.ParseAddrPort(net.JoinHostPort(p.args.Last("-container-ip"), p.args.Last("-container-port")))
		if err == nil && !isLocal(target.Addr()) {
			return target, true
		}
	}
	return netip.AddrPort{}, false
}
