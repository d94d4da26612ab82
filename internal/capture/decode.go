package capture

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// segment is a TCP segment, valid until the next frame is decoded.
type segment struct {
	from, to netip.AddrPort
	tcp      *layers.TCP
	missing  int // payload bytes that the snap length cut off
}

// decoder unwraps frames of one link type without allocating.
type decoder struct {
	parser *gopacket.DecodingLayerParser // nil if the link type is unknown
	v6     *gopacket.DecodingLayerParser // for links that carry bare IP packets
	found  []gopacket.LayerType
	ip4    layers.IPv4
	ip6    layers.IPv6
	tcp    layers.TCP
}

func newDecoder(link layers.LinkType) *decoder {
	d := new(decoder)
	from := func(first gopacket.LayerType) *gopacket.DecodingLayerParser {
		p := gopacket.NewDecodingLayerParser(first, &d.ip4, &d.ip6, &d.tcp,
			new(layers.Ethernet), new(layers.Dot1Q), new(layers.Loopback), new(layers.LinuxSLL), new(layers.LinuxSLL2))
		p.IgnoreUnsupported = true
		return p
	}
	switch link {
	case layers.LinkTypeEthernet:
		d.parser = from(layers.LayerTypeEthernet)
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		d.parser = from(layers.LayerTypeLoopback)
	case layers.LinkTypeLinuxSLL:
		d.parser = from(layers.LayerTypeLinuxSLL)
	case layers.LinkTypeLinuxSLL2:
		d.parser = from(layers.LayerTypeLinuxSLL2)
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6:
		d.parser = from(layers.LayerTypeIPv4)
		d.v6 = from(layers.LayerTypeIPv6)
	}
	return d
}

func (d *decoder) decode(data []byte) (s segment, ok bool) {
	parser := d.parser
	if d.v6 != nil && len(data) > 0 && data[0]>>4 == 6 {
		parser = d.v6
	}
	if parser == nil {
		return s, false
	}
	// What fails to decode after the TCP header is the payload, taken for some other protocol.
	_ = parser.DecodeLayers(data, &d.found)
	n := len(d.found)
	if n < 2 || d.found[n-1] != layers.LayerTypeTCP {
		return s, false
	}
	src := d.ip4.SrcIP
	dst := d.ip4.DstIP
	missing := int(d.ip4.Length) - len(d.ip4.Contents) - len(d.ip4.Payload)
	if d.found[n-2] == layers.LayerTypeIPv6 {
		src = d.ip6.SrcIP
		dst = d.ip6.DstIP
		missing = int(d.ip6.Length) - len(d.ip6.Payload)
	}
	from, _ := netip.AddrFromSlice(src)
	to, _ := netip.AddrFromSlice(dst)
	return segment{
		from:    netip.AddrPortFrom(from, uint16(d.tcp.SrcPort)),
		to:      netip.AddrPortFrom(to, uint16(d.tcp.DstPort)),
		tcp:     &d.tcp,
		missing: max(missing, 0),
	}, true
}
