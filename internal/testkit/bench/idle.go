//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

func idleRows() (rows []row) {
	for _, command := range []string{"watch", "serve"} {
		rows = append(rows, row{"`" + command + "` at 2,400 messages a second, and idle", func(b *bench) (string, error) {
			busy, err := b.coreShare(command, "2400")
			if err != nil {
				return "", err
			}
			idle, err := b.coreShare(command, "0.001")
			return fmt.Sprintf("%.2f%% and %.2f%% of a core", busy*100, idle*100), err
		}})
	}
	return append(rows, row{"`watch` with 1,000,000 topics and 100,000 subscriptions", keyLatency})
}

// terminal is mqttaudit in a tmux server of its own.
type terminal struct {
	socket string
	pid    string
}

func (b *bench) terminal(args ...string) (*terminal, error) {
	t := &terminal{socket: b.path("tmux" + freePort())}
	session := []string{"-f", os.DevNull, "new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", "200", "-y", "50", b.path("mqttaudit")}
	pid, err := t.tmux(append(session, args...)...)
	t.pid = strings.TrimSpace(pid)
	return t, err
}

func (t *terminal) tmux(args ...string) (string, error) {
	out, err := exec.Command("tmux", append([]string{"-u", "-S", t.socket}, args...)...).Output()
	return string(out), err
}

func (t *terminal) close() {
	_, _ = t.tmux("send-keys", "C-c")
	_ = until("its end", func() bool { _, err := t.tmux("has-session"); return err != nil })
}

func (t *terminal) await(text string, shown bool) error {
	return until(text, func() bool {
		screen, _ := t.tmux("capture-pane", "-p")
		return strings.Contains(screen, text) == shown
	})
}

// cpu is the time that all of a process's threads have run.
func cpu(pid string) (total time.Duration, err error) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/schedstat")
	for _, path := range threads {
		var ns int64
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(text), &ns)
		total += time.Duration(ns)
	}
	if total == 0 {
		err = errors.New("the process has ended")
	}
	return total, err
}

// memory reads a figure such as VmRSS, in MiB.
func memory(pid, figure string) (mib float64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), figure+":")
	_, _ = fmt.Sscan(rest, &mib)
	return mib / 1024
}

// coreShare measures 20 s, after 5 s for starting.
func (b *bench) coreShare(command, rate string) (float64, error) {
	address, stop, err := b.firehose("-rate", rate)
	if err != nil {
		return 0, err
	}
	defer stop()
	t, err := b.terminal(command, address, "-t", "site/#")
	if err != nil {
		return 0, err
	}
	defer t.close()
	time.Sleep(5 * time.Second)
	before, _ := cpu(t.pid)
	time.Sleep(20 * time.Second)
	after, err := cpu(t.pid)
	return (after - before).Seconds() / 20, err
}

// writeLog writes a Mosquitto log in which each client holds one filter.
func writeLog(path string, clients int, filter func(i int) string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	at := time.Now().Add(-time.Hour).Unix()
	for i := range clients {
		_, _ = fmt.Fprintf(out, "%d: New client connected from 10.0.%d.1:%d as device-%d (p2, c1, k60).\n", at, i>>14, 1024+i&0x3FFF, i)
		_, _ = fmt.Fprintf(out, "%d: device-%d 1 %s\n", at, i, filter(i))
	}
	return errors.Join(out.Flush(), f.Close())
}

func keyLatency(b *bench) (string, error) {
	address, stop, err := b.firehose("-topics", "1000000", "-n", "100000000", "-rate", "200000")
	if err != nil {
		return "", err
	}
	defer stop()
	err = writeLog(b.path("site.log"), 100_000, func(i int) string {
		last := "#"
		if i >= 16000 {
			last = "temperature_sensor_0" + strconv.Itoa(i/16000)
		}
		return fmt.Sprintf("site/a/line/pack%02d/telemetry/unit%05d/%s", i%40+1, i/40%400, last)
	})
	if err != nil {
		return "", err
	}
	t, err := b.terminal("watch", address, "-t", "site/#", "--log", b.path("site.log"))
	if err != nil {
		return "", err
	}
	defer t.close()
	if err := t.await("Topics (1,000,000)", true); err != nil {
		return "", err
	}
	var took []time.Duration
	for i := range 100 {
		_, _ = t.tmux("send-keys", strconv.Itoa(i/2%5+1))
		time.Sleep(150 * time.Millisecond)
		began := time.Now()
		_, _ = t.tmux("send-keys", "p")
		if err := t.await("PAUSED", i%2 == 0); err != nil {
			return "", err
		}
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	return fmt.Sprintf("at 200,000 messages a second, a key shows in %d ms (median of 100; 95th %d ms, worst %d ms), tmux included; %.0f MiB",
		took[50].Milliseconds(), took[94].Milliseconds(), took[99].Milliseconds(), memory(t.pid, "VmHWM")), nil
}
