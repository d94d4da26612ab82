package host

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// process is a running program, known only by the name that it gives itself.
type process struct {
	procfs.Proc
	uid     uint64
	started time.Time
	args    []string
	// ownSockets lists those that listen in this process's own network namespace. A busy one takes a while to read.
	ownSockets func() []socket
}

// named lists the processes of a name that this user can see.
func named(program string) ([]*process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("cannot list this machine's processes: %w", err)
	}
	var found []*process
	for _, proc := range all {
		if name, _ := proc.Comm(); name != program {
			continue
		}
		if p, running := describe(proc); running {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *process) int { return a.PID - b.PID })
	return found, nil
}

func describe(proc procfs.Proc) (p *process, running bool) {
	args, _ := proc.CmdLine()
	status, statusErr := proc.NewStatus()
	stat, statErr := proc.Stat()
	if len(args) == 0 || statusErr != nil || statErr != nil {
		return nil, false
	}
	return &process{Proc: proc, uid: status.UIDs[0], started: startTime(stat), args: args[1:]}, true
}

// startTime counts back from now. ProcStat.StartTime counts from a boot time that is cut to a second.
func startTime(stat procfs.ProcStat) time.Time {
	const tick = 10 * time.Millisecond
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // it fails only for an unknown clock
	return time.Now().Add(time.Duration(stat.Starttime)*tick - time.Duration(uptime.Nano()))
}

func (p *process) path(parts ...string) string {
	return filepath.Join(append([]string{"/proc", strconv.Itoa(p.PID)}, parts...)...)
}

// option lists the values that the command line gives to one option.
func (p *process) option(names ...string) (values []string) {
	for i := 1; i < len(p.args); i++ {
		if slices.Contains(names, p.args[i-1]) {
			values = append(values, p.args[i])
		}
	}
	return values
}

// last is the value of an option that counts only once.
func (p *process) last(names ...string) string {
	values := p.option(names...)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// owner is the name of the process's user, or else its number.
func (p *process) owner() string {
	id := strconv.FormatUint(p.uid, 10)
	if u, err := user.LookupId(id); err == nil {
		return u.Username
	}
	return id
}

// imageUser is the user in Eclipse's container image.
const imageUser = 1883

// trusted reports whether the process belongs to root, the broker's own account or the
// user who asks. Anyone else can give that name to a program that collects passwords.
func (p *process) trusted() bool {
	isAsker := p.uid == uint64(os.Getuid()) || strconv.FormatUint(p.uid, 10) == os.Getenv("SUDO_UID")
	return p.uid == 0 || p.uid == imageUser || isAsker || p.owner() == "mosquitto"
}

// socketInodes lists the sockets that a process has open. Another user's take root.
func socketInodes(proc procfs.Proc) (inodes map[uint64]bool, known bool) {
	targets, _ := proc.FileDescriptorTargets()
	inodes = map[uint64]bool{}
	for _, target := range targets {
		known = known || target != "" // some users may list them, but not see where they lead
		if number, isSocket := strings.CutPrefix(target, "socket:["); isSocket {
			inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
			inodes[inode] = true
		}
	}
	return inodes, known
}
