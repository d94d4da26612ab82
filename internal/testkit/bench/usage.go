//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
	"time"
)

// usage is what a whole run of a program took.
type usage struct {
	wall, cpu time.Duration
	mib       float64
}

// start first lowers this process's own peak of memory, as Linux hands that down to a child.
func start(cmd *exec.Cmd) error {
	const resetPeak = "5"
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
		return err
	}
	return cmd.Start()
}

func measure(cmd *exec.Cmd) (usage, error) {
	if err := start(cmd); err != nil {
		return usage{}, err
	}
	return finish(cmd, time.Now())
}

// finish waits for a program. Exit codes 1 and 3 are verdicts, not failures.
func finish(cmd *exec.Cmd, began time.Time) (usage, error) {
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1 && exit.ExitCode() != 3) {
		return usage{}, fmt.Errorf("%s: %w", cmd.Path, err)
	}
	return spent(cmd.ProcessState, began), nil
}

func spent(state *os.ProcessState, began time.Time) usage {
	return usage{time.Since(began), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}
