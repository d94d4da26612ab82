package policy

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// Network is an IP address or a range of them. The zero value is none.
type Network struct{ prefix netip.Prefix }

// UnmarshalText reads 10.20.0.7, 10.20.0.0/24, fd00::7 or fd00::/64.
func (n *Network) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	if typed == "" {
		*n = Network{}
		return nil
	}
	prefix, err := netip.ParsePrefix(typed)
	if ip, notIP := netip.ParseAddr(strings.Trim(typed, "[]")); notIP == nil {
		prefix, err = ip.Prefix(ip.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%q is not an address: write one IP address such as 10.20.0.7, or a range such as 10.20.0.0/24", typed)
	}
	const mappedBits = 96
	if ip := prefix.Addr(); ip.Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(ip.Unmap(), prefix.Bits()-mappedBits)
	}
	n.prefix = prefix.Masked()
	return nil
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (n *Network) UnmarshalYAML(node ast.Node) error { return scalar(node, n) }

func networkOf(ip netip.Addr) Network { return Network{netip.PrefixFrom(ip, ip.BitLen())} }

// IsZero reports whether no address was given.
func (n Network) IsZero() bool { return !n.prefix.IsValid() }

func (n Network) String() string {
	switch {
	case n.IsZero():
		return ""
	case n.prefix.IsSingleIP():
		return n.prefix.Addr().String()
	}
	return n.prefix.String()
}

// IP is the host of a client's address. It is not valid if the address has none.
func IP(address string) netip.Addr {
	withPort, err := netip.ParseAddrPort(address)
	ip := withPort.Addr()
	if err != nil {
		ip, _ = netip.ParseAddr(address)
	}
	return ip.Unmap().WithZone("")
}
