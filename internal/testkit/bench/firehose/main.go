//go:build linux

// Firehose is a mock MQTT broker that measures what a subscriber spends on
// each message.
//
//	firehose [flags]                  serve a client started elsewhere
//	firehose [flags] -- CMD ARGS...   start the client and measure it
//
// For example:
//
//	firehose -n 1000000 -- mosquitto_sub -h 127.0.0.1 -p {port} -t 'site/#' -F %t
//
// It listens on 127.0.0.1 and speaks MQTT 5 and 3.1.1. The first connection
// to subscribe to a filter outside $SYS is sent exactly -n PUBLISH packets,
// whatever that filter says. Other connections are answered but sent nothing.
//
// In ARGS, {port} is replaced by the listening port. The command is stopped
// (SIGTERM, then SIGKILL) once it has drained the stream: every packet is
// written and acknowledged, the socket's queues are empty, and the command
// has been all but idle for -settle. With -wait it is left to exit by itself.
// Without a command, the run ends when the client disconnects. Every run ends
// at -timeout.
//
// One JSON line goes to standard output (see report). The exit status is 0
// for a complete run, 1 for an incomplete one and 2 for bad usage. Firehose
// cannot see inside the client: check the client's own count against -n.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

const (
	pollEvery = 5 * time.Millisecond // resolution of the drain time
	killAfter = 5 * time.Second      // between SIGTERM and SIGKILL
	idleShare = 0.05                 // a command using less of a core than this is idle
)

type config struct {
	n, topics, payload, qos, inflight, port int
	rate                                    float64
	timeout, settle                         time.Duration
	wait, verbose                           bool
}

// report is the result of a run. CPU and memory cover the command's whole
// process group and whole life, so choose an -n that dwarfs its start-up.
type report struct {
	Protocol    string  `json:"protocol"`
	QoS         int     `json:"qos"` // as delivered: the lower of -qos and the subscription's
	Topics      int     `json:"topics"`
	PacketBytes int     `json:"packet_bytes"`
	Sent        int     `json:"sent"`
	Acked       int     `json:"acked"`  // completed QoS 1 or 2 handshakes
	WallS       float64 `json:"wall_s"` // from the subscription until drained (or, with -wait, exit)
	MsgsPerS    float64 `json:"msgs_per_s"`
	CPUS        float64 `json:"cpu_s,omitempty"` // user + system
	CPUPerMsg   float64 `json:"cpu_us_per_msg,omitempty"`
	// PeakRSS sums the peaks of the processes that firehose reaps; a shell that
	// reaps its own children reports only the largest. Linux carries a peak
	// across exec, so it is never below firehose's own few MiB.
	PeakRSS float64 `json:"peak_rss_mib,omitempty"`
	Error   string  `json:"error,omitempty"`
}

func main() {
	var cfg config
	flag.IntVar(&cfg.n, "n", 1_000_000, "PUBLISH packets to send")
	flag.IntVar(&cfg.topics, "topics", 2400, "distinct topics")
	flag.IntVar(&cfg.payload, "payload", 280, "JSON payload size in bytes")
	flag.IntVar(&cfg.qos, "qos", 0, "highest QoS to grant and deliver")
	flag.IntVar(&cfg.inflight, "inflight", maxPacketID, "most unacknowledged packets; a lower Receive Maximum wins")
	flag.Float64Var(&cfg.rate, "rate", 0, "messages per second (0: as fast as the client reads)")
	flag.IntVar(&cfg.port, "port", 0, "loopback port (0: any free one)")
	flag.DurationVar(&cfg.timeout, "timeout", 2*time.Minute, "give up after this long")
	flag.DurationVar(&cfg.settle, "settle", 300*time.Millisecond, "idle time that shows the command has drained the stream")
	flag.BoolVar(&cfg.wait, "wait", false, "wait for the command to exit by itself")
	flag.BoolVar(&cfg.verbose, "v", false, "copy the command's standard output to standard error instead of discarding it")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: firehose [flags] [-- CMD ARGS...]   ({port} in ARGS is replaced)")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := cfg.check(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "firehose:", err)
		os.Exit(2)
	}

	rep, err := run(cfg, flag.Args())
	if err != nil {
		rep.Error = err.Error()
	}
	if json.NewEncoder(os.Stdout).Encode(rep) != nil || err != nil {
		os.Exit(1)
	}
}

func (c config) check(argv []string) error {
	switch {
	case c.n < 1:
		return errors.New("-n must be at least 1")
	case c.topics < 1 || c.topics > maxTopics:
		return fmt.Errorf("-topics must be 1 to %d", maxTopics)
	case c.payload < 0 || c.payload > maxPayload:
		return fmt.Errorf("-payload must be 0 to %d", maxPayload)
	case c.qos < 0 || c.qos > 2:
		return errors.New("-qos must be 0, 1 or 2")
	case c.inflight < 1 || c.inflight > maxPacketID:
		return fmt.Errorf("-inflight must be 1 to %d", maxPacketID)
	case c.rate != 0 && !(c.rate >= 0.001):
		return errors.New("-rate must be 0, or at least 0.001")
	case c.timeout <= 0 || c.settle <= 0:
		return errors.New("-timeout and -settle must be positive")
	case c.wait && len(argv) == 0:
		return errors.New("-wait needs a command")
	}
	return nil
}

func run(cfg config, argv []string) (report, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, cfg.timeout, errors.New("timed out"))
	defer cancel()

	ln, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: cfg.port})
	if err != nil {
		return report{}, err
	}
	defer ln.Close()
	b := newBroker(cfg)
	go b.serve(ln)

	if len(argv) == 0 {
		fmt.Fprintln(os.Stderr, "firehose: listening on", ln.Addr())
		select {
		case <-b.closed:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		return summarize(b, time.Now(), err)
	}

	c, err := startChild(argv, ln.Addr().(*net.TCPAddr).Port, cfg.verbose)
	if err != nil {
		return report{}, err
	}
	end, err := await(ctx, b, c)
	c.stop()
	rep, err := summarize(b, end, err)
	rep.CPUS = round(c.cpu.Seconds())
	rep.PeakRSS = round(float64(c.rssKiB) / 1024)
	if rep.Sent > 0 {
		rep.CPUPerMsg = round(c.cpu.Seconds() * 1e6 / float64(rep.Sent))
	}
	return rep, err
}

// await blocks until the command has finished with the stream, and returns
// when that was.
func await(ctx context.Context, b *broker, c *child) (time.Time, error) {
	var (
		delivered, closed = b.delivered, b.closed
		tick              <-chan time.Time
		pids              []int
		idleFrom          time.Time     // the command has been idle since then...
		cpuThen           time.Duration // ...when it had used this much CPU
	)
	if b.cfg.wait {
		delivered = nil
	}
	for {
		select {
		case <-ctx.Done():
			return time.Now(), context.Cause(ctx)
		case <-c.exited:
			end := time.Now()
			if b.stream.Load() != nil {
				select { // let the broker read the last acknowledgements
				case <-b.closed:
				case <-time.After(time.Second):
				}
			}
			return end, c.err
		case <-closed:
			closed = nil
			if !b.cfg.wait && !b.complete() {
				return time.Now(), nil // summarize says what is missing
			}
		case <-delivered:
			delivered = nil
			idleFrom = time.Now()
			pids = groupMembers(c.pid)
			cpuThen = cpuTime(pids)
			t := time.NewTicker(pollEvery)
			defer t.Stop()
			tick = t.C
		case <-tick:
			now, cpu := time.Now(), cpuTime(pids)
			switch idle := now.Sub(idleFrom); {
			case float64(cpu-cpuThen) > idleShare*float64(idle):
				idleFrom = now
				cpuThen = cpu
			case idle < b.cfg.settle:
			case socketBusy(b.stream.Load().conn):
				idleFrom = now
				cpuThen = cpu
			default:
				return idleFrom, nil
			}
		}
	}
}

// summarize reports the broker's side of a run that ended at end, and adds to
// err if the stream was cut short.
func summarize(b *broker, end time.Time, err error) (report, error) {
	s := b.stream.Load()
	if s == nil {
		return report{}, errors.Join(err, errors.New("no client subscribed"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	rep := report{
		Protocol:    "3.1.1",
		QoS:         int(s.qos),
		Topics:      min(b.cfg.topics, s.sent),
		PacketBytes: s.batch.size,
		Sent:        s.sent,
		Acked:       s.acked,
	}
	if s.v5 {
		rep.Protocol = "5"
	}
	if wall := end.Sub(s.start).Seconds(); wall > 0 {
		rep.WallS = round(wall)
		rep.MsgsPerS = math.Round(float64(s.sent) / wall)
	}
	if !s.finished() {
		err = errors.Join(err, errors.New("the stream was not fully delivered"), s.err)
	}
	return rep, err
}

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }

// child is the measured command, running in a process group of its own.
type child struct {
	pid    int
	exited chan struct{} // closed once the whole group is reaped; guards the rest
	cpu    time.Duration
	rssKiB int64
	err    error // set if the command itself did not exit with status 0
}

func startChild(argv []string, port int, verbose bool) (*child, error) {
	// Adopt orphans, so that a pipeline is accounted for even if its shell dies first.
	const prSetChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0); errno != 0 {
		return nil, os.NewSyscallError("prctl", errno)
	}
	cmd := exec.Command(argv[0])
	for _, a := range argv[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(a, "{port}", strconv.Itoa(port)))
	}
	cmd.Stderr = os.Stderr
	if verbose {
		cmd.Stdout = os.Stderr
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{pid: cmd.Process.Pid, exited: make(chan struct{})}
	go c.reap()
	return c, nil
}

// reap collects every process of the group and adds up what they used.
func (c *child) reap() {
	defer close(c.exited)
	for {
		var status syscall.WaitStatus
		var use syscall.Rusage
		pid, err := syscall.Wait4(-c.pid, &status, 0, &use)
		if err == syscall.EINTR {
			continue
		} else if err != nil {
			return // none left
		}
		c.cpu += time.Duration(use.Utime.Nano() + use.Stime.Nano())
		c.rssKiB += int64(use.Maxrss) //nolint:unconvert // 32 bits on some platforms
		switch {
		case pid != c.pid:
		case status.Signaled():
			c.err = fmt.Errorf("the command was ended by a signal: %v", status.Signal())
		case status.ExitStatus() != 0:
			c.err = fmt.Errorf("the command exited with status %d", status.ExitStatus())
		}
	}
}

// stop ends whatever is left of the group and waits for it.
func (c *child) stop() {
	select {
	case <-c.exited:
		return
	default:
	}
	_ = syscall.Kill(-c.pid, syscall.SIGTERM)
	select {
	case <-c.exited:
	case <-time.After(killAfter):
		_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		<-c.exited
	}
}

// groupMembers lists the processes in a process group.
func groupMembers(pgid int) []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			if g, err := syscall.Getpgid(pid); err == nil && g == pgid {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// cpuTime sums the CPU clocks of those processes that are still running.
func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		var ts syscall.Timespec
		clock := ^pid<<3 | 2 // what clock_getcpuclockid(3) returns
		if _, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, uintptr(clock), uintptr(unsafe.Pointer(&ts)), 0); errno == 0 {
			total += time.Duration(ts.Nano())
		}
	}
	return total
}

// socketBusy reports whether bytes are queued at either end of a loopback
// connection, which tells a stalled client from a finished one.
func socketBusy(conn net.Conn) bool {
	here := fmt.Sprintf(":%04X", conn.LocalAddr().(*net.TCPAddr).Port)
	there := fmt.Sprintf(":%04X", conn.RemoteAddr().(*net.TCPAddr).Port)
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table)
		for _, line := range bytes.Split(data, []byte("\n")) {
			f := strings.Fields(string(line)) // slot, local, remote, state, tx:rx, ...
			if len(f) < 5 || f[3] != "01" || f[4] == "00000000:00000000" {
				continue // not an established connection with something queued
			}
			if strings.HasSuffix(f[1], here) && strings.HasSuffix(f[2], there) ||
				strings.HasSuffix(f[1], there) && strings.HasSuffix(f[2], here) {
				return true
			}
		}
	}
	return false
}
