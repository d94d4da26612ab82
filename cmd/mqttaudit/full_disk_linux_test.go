package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

// onFullDisk audits a log with its history on a small file system that only it
// can see. That is filled once the shell command before has run.
func onFullDisk(t *testing.T, before string) *process {
	if err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).Run(); err != nil {
		t.Skip("this user cannot mount a file system of its own:", err)
	}
	log := bt.WriteFile(t, "broker.log", "1700000000: New client connected from 127.0.0.1:5 as laptop (p2, c1, k60).\n1700000000: laptop 0 site/#\n")
	script := `audit() { mqttaudit audit --log "$0" --history disk/h.db; }
		mkdir disk && mount -t tmpfs -o size=512k,nr_inodes=16 none disk || exit 9
		` + before + `
		cat /dev/zero 2>/dev/null >disk/filler
		audit`
	p := command(t)
	sh := exec.CommandContext(t.Context(), "unshare", "-rm", "sh", "-c", script, log)
	sh.Dir = p.cmd.Dir
	sh.Stdout = &p.stdout
	sh.Stderr = &p.stderr
	p.cmd = sh
	require.NoError(t, sh.Start())
	return p
}

func TestAFullDiskCostsNoResult(t *testing.T) {
	t.Parallel()
	const useUpNames = "for n in $(seq 16); do touch disk/$n 2>/dev/null; done"
	for name, before := range map[string]string{
		"new history":            "",
		"old history":            "audit >/dev/null",
		"new history, no inodes": useUpNames,
		"old history, no inodes": "audit >/dev/null; " + useUpNames,
	} {
		t.Run(name, func(t *testing.T) {
			p := onFullDisk(t, before)
			require.Equal(t, 2, p.wait(), p.stderr.String())
			require.Regexp(t, `\nlaptop.*\n.* broad-filter `, p.stdout.String())
			require.Regexp(t, `^mqttaudit: cannot write the history disk/h.db .*: the disk is full; free some space there\n$`, p.stderr.String())
		})
	}
}

func TestAForeignFileOnAFullDiskIsRefused(t *testing.T) {
	t.Parallel()
	p := onFullDisk(t, "echo notes >disk/h.db")
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "not an mqttaudit history")
	require.Empty(t, p.stdout.String())
}
