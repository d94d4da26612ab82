//go:build !linux

package capture

import (
	"errors"
)

// Sniffer is a capture on a network interface, which only Linux has.
type Sniffer struct{ *Files }

// Sniff fails, and says what to do instead.
func Sniff(Options, string) (*Sniffer, error) {
	return nil, errors.New("--sniff works on Linux only: pipe `tcpdump -U -w - port 1883` or `dumpcap -w -` into --pcap - instead")
}
