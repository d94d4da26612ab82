//go:build !unix

package input

import "os/exec"

func spareFromInterrupt(*exec.Cmd) {}
