//go:build !linux

package probe

import "net"

func newGuardedReader(net.Conn) (napReader, bool) { return nil, false }
