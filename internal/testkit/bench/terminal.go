//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"mqttaudit/internal/show"
)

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

// export has the UI write the result that it shows, once that has counted so many messages.
func (t *terminal) export(path string, messages int) error {
	_, _ = t.tmux("send-keys", "5")
	if err := t.await(show.Plural(messages, "message")+" in ", true); err != nil {
		return err
	}
	_, _ = t.tmux("send-keys", "e", "C-u", path, "Enter")
	return t.await("Wrote ", true)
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
