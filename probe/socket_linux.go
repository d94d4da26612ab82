package probe

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// wakeAt is how many bytes end a nap.
	wakeAt = 512 << 10
	// room is how many the kernel's buffer is grown to hold, so that the broker can write on while the reader wakes.
	room = 4 * wakeAt
)

// guardedReader naps with the socket's low-water mark raised. Without that, Go's
// poller wakes for each segment, even while the reader sleeps. The kernel ends
// the nap early at the mark, or when its buffer or the TCP window is nearly full.
type guardedReader struct {
	conn net.Conn
	raw  syscall.RawConn
	mark int
}

// newGuardedReader fails unless the kernel grows its buffer to fit the mark, as Linux does from 4.18 on.
// Unlike SO_RCVBUF, that is not capped by rmem_max, and leaves the kernel free to grow it further.
func newGuardedReader(conn net.Conn) (napReader, bool) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil, false
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, false
	}
	r := &guardedReader{conn: conn, raw: raw}
	size := 0
	_ = raw.Control(func(fd uintptr) {
		r.setMark(fd, room)
		size, _ = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF)
		r.setMark(fd, 1)
	})
	return r, size >= room
}

func (r *guardedReader) setMark(fd uintptr, bytes int) {
	if r.mark != bytes && unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) == nil {
		r.mark = bytes
	}
}

// nap uses the read deadline, so nothing else may.
func (r *guardedReader) nap(atMost time.Duration) {
	_ = r.conn.SetReadDeadline(time.Now().Add(atMost))
	woken := false
	_ = r.raw.Read(func(fd uintptr) bool { // Read meets any lasting error again
		if woken {
			return true
		}
		r.setMark(fd, wakeAt)
		woken = true
		return false
	})
	_ = r.conn.SetReadDeadline(time.Time{})
}

// Read takes what has come, however little. If nothing has, it waits for the first byte.
func (r *guardedReader) Read(p []byte) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := r.raw.Read(func(fd uintptr) bool {
		// The call never blocks. Telling the scheduler of it would wake the runtime's monitor thread each time.
		n, _, errno = unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno == unix.EAGAIN {
			r.setMark(fd, 1)
		}
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno == unix.EINTR:
		return r.Read(p)
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}
