//go:build unix

package main

import (
	"bytes"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneInterruptEndsWorkOnSavedResults(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"report", "-"}, {"review", "-", "after.json"}} {
		p := command(t, args...)
		in, err := p.cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, p.cmd.Start())
		_, err = in.Write(bytes.Repeat([]byte(" "), 256<<10)) // more than a pipe holds, so it is reading
		require.NoError(t, err)
		p.interrupt().wait()
		require.Equal(t, syscall.SIGINT, p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), args)
	}
}
