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

	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// process is a running program, known only by the name that it gives itself.
type process struct {
	procfs.Proc
	uid     uint64
	started time.Time
	args    broker.Launch
	// program is nil unless it is a broker.
	program *broker.Program
	// ownSockets lists those that listen in this process's own network namespace. A busy one takes a while to read.
	ownSockets func() []socket
}

// brokers lists the processes of the programs that can be found.
func brokers() (all []*process, err error) {
	for _, program := range sysreader.Programs {
		found, err := named(program.Command)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			p.program = program
			if program.Is == nil || program.Is(p.args) {
				all = append(all, p)
			}
		}
	}
	return all, nil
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

// owner is the name of the process's user, or else its number.
func (p *process) owner() string {
	id := strconv.FormatUint(p.uid, 10)
	if u, err := user.LookupId(id); err == nil {
		return u.Username
	}
	return id
}

// firstPerson is the ID of a machine's first account, so outside a container it is a person's.
const firstPerson = 1000

// trusted reports whether the process belongs to root, the broker's own account or the
// user who asks. Anyone else can give that name to a program that collects passwords.
func (p *process) trusted() bool {
	isAsker := p.uid == uint64(os.Getuid()) || strconv.FormatUint(p.uid, 10) == os.Getenv("SUDO_UID")
	isImage := p.uid == p.program.ImageUser && (p.uid != firstPerson || p.inRootsContainer())
	return p.uid == 0 || isImage || isAsker || p.owner() == p.program.User
}

// inRootsContainer reports whether the process has a PID namespace of its own, and no user namespace. Only root can arrange that.
func (p *process) inRootsContainer() bool {
	status, _ := p.NewStatus()
	theirs, err := os.ReadFile(p.path("uid_map"))
	return err == nil && len(status.NSpids) > 1 && slices.Equal(strings.Fields(string(theirs)), []string{"0", "0", "4294967295"})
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
