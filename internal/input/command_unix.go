//go:build unix

package input

import (
	"os/exec"
	"syscall"
)

// spareFromInterrupt keeps Ctrl-C from a program whose output the last result still needs.
func spareFromInterrupt(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
