package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The files are streamed, and only the command parses them: a child's peak
// memory, which other tests check, starts at this process's.
func TestInitOnALargeSiteWritesAPolicyThatOpens(t *testing.T) {
	t.Parallel()
	const clients = 25_000
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "broker.log"))
	require.NoError(t, err)
	defer log.Close()
	for i := range clients {
		_, err := fmt.Fprintf(log, "1700000000: New client connected from 10.0.0.1:%[2]d as device-%06[1]d (p2, c1, k60).\n"+
			"1700000000: device-%06[1]d 1 site/a/device-%06[1]d/cmd/#\n", i, 1024+i)
		require.NoError(t, err)
	}
	starter := filepath.Join(dir, "starter.yaml")
	p := start(t, "init", "--log", log.Name(), "-o", starter)
	require.Zero(t, p.wait(), p.stderr.String())

	confirmed := filepath.Join(dir, "confirmed.yaml")
	require.Equal(t, 2, confirmEntries(t, starter, confirmed))
	p = start(t, "audit", "--policy", confirmed)
	require.Contains(t, []int{1, 3}, p.wait(), p.stderr.String())
	require.Contains(t, p.stdout.String(), "device-000000")
	require.NotRegexp(t, `unknown-client +device-`, p.stdout.String())
}

// confirmEntries copies a starter with every entry uncommented, and counts them.
func confirmEntries(t *testing.T, from, to string) (entries int) {
	in, err := os.Open(from)
	require.NoError(t, err)
	defer in.Close()
	file, err := os.Create(to)
	require.NoError(t, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		line := lines.Text()
		if strings.HasPrefix(line, "#  - ") {
			entries++
		}
		if strings.HasPrefix(line, "#  ") {
			line = line[1:]
		}
		fmt.Fprintln(out, line)
	}
	require.NoError(t, lines.Err())
	require.NoError(t, out.Flush())
	return entries
}
