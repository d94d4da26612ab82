//go:build !linux

package capture

import (
	"context"
	"errors"
)

// Sniff needs Linux.
func (*Capture) Sniff(string, []uint16) (func(context.Context), error) {
	return nil, errors.New("--sniff works on Linux only: pipe `tcpdump -U -w - port 1883` or `dumpcap -w -` into --pcap - instead")
}
