//go:build linux

package main

import (
	"log"
	"os"
	"os/exec"
	"slices"
)

// programsVariable is set in the run that has namespaces of its own, to the folder of the programs under test.
const programsVariable = "MQTTAUDIT_BENCH_PROGRAMS"

// isolated returns this program again, in PID, mount and network namespaces where discovery finds only the brokers
// that it starts. It is nil if none can be made.
func isolated(dir string) *exec.Cmd {
	self, err := os.Executable()
	unshare := []string{"--pid", "--kill-child", "--mount-proc", "--net"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if err == nil {
		err = exec.Command("unshare", append(unshare, loopbackUp...)...).Run()
	}
	if err != nil {
		log.Printf("no namespaces can be made (%v), so discovery also sees this machine's other processes", err)
		return nil
	}
	cmd := exec.Command("unshare", slices.Concat(unshare, []string{self}, os.Args[1:])...)
	cmd.Env = append(os.Environ(), programsVariable+"="+dir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

var loopbackUp = []string{"ip", "link", "set", "lo", "up"}
