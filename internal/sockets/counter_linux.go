package sockets

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// replyBuffer is the most that the kernel puts in one datagram of a dump.
const replyBuffer = 32 << 10

var errBrokerLeft = errors.New("the broker's process has ended, and its network namespace with it; start mqttaudit again")

// diagCounter asks sock_diag, in one network namespace.
type diagCounter struct {
	*netlink.Conn
	name string
	// If the namespace is not the auditor's, pid is the process that has it, and table tells it from others.
	pid   int
	table os.FileInfo
}

// tcpTable is a file that differs by namespace, and that anyone may look at.
func tcpTable(process any) (os.FileInfo, error) {
	return os.Stat(fmt.Sprintf("/proc/%v/net/tcp", process))
}

// openCounter reads the network namespace of a process, or the auditor's if pid is 0.
func openCounter(pid int) (counter, error) {
	c := new(diagCounter)
	config := netlink.Config{MessageBufferSize: replyBuffer}
	path := "/proc/self/ns/net"
	if pid != 0 {
		table, err := tcpTable(pid)
		if err != nil {
			return nil, err
		}
		if own, err := tcpTable("self"); err != nil || !os.SameFile(own, table) {
			c.pid, c.table = pid, table
			path = fmt.Sprintf("/proc/%d/ns/net", pid)
			namespace, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer namespace.Close()
			config.NetNS = int(namespace.Fd())
		}
	}
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if namespace, err := os.Readlink(path); err == nil && bootErr == nil {
		c.name = strings.TrimSpace(string(boot)) + " " + namespace
	}
	var err error
	if c.Conn, err = netlink.Dial(unix.NETLINK_SOCK_DIAG, &config); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *diagCounter) scope() string { return c.name }

func (c *diagCounter) read(listeners []Listener, f func(Connection)) error {
	if c.pid != 0 {
		if table, err := tcpTable(c.pid); err != nil || !os.SameFile(table, c.table) {
			return errBrokerLeft
		}
	}
	if err := c.dump(familyIPv4, listeners, f); err != nil {
		return err
	}
	return c.dump(familyIPv6, listeners, f)
}

// dump reads to the end whatever it finds, so that the next one starts afresh.
func (c *diagCounter) dump(family byte, listeners []Listener, f func(Connection)) (failure error) {
	header := netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request | netlink.Dump}
	if _, err := c.Send(netlink.Message{Header: header, Data: request(family, listeners)}); err != nil {
		return err
	}
	for reply, err := range c.ReceiveIter() {
		if err != nil {
			return err
		}
		if reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
			continue
		}
		connection, local, err := parseReply(reply.Data)
		if err != nil {
			failure = err
		} else if i := slices.IndexFunc(listeners, func(l Listener) bool { return l.accepts(local) }); i >= 0 {
			connection.Listener = listeners[i]
			f(connection)
		}
	}
	return failure
}

// cpuTimeOf measures f. Time by the clock would slow the readings whenever the machine is busy.
func cpuTimeOf(f func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before)
	f()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}
