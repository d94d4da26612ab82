//go:build !linux

package sockets

import (
	"errors"
	"time"
)

func openCounter(int) (counter, error) {
	return nil, errors.New("socket counters are read only on Linux; elsewhere, give a capture with --pcap")
}

func cpuTimeOf(f func()) time.Duration {
	f()
	return 0
}
