//go:build unix

package history

import (
	"bufio"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const perRun = 200

// busyRun has wildcards of its own, so that a run that is half there shows.
func (p *plant) busyRun(n int) error {
	p.now, p.partial, p.draws = monday.Add(time.Duration(n)*time.Hour), true, map[key]float64{}
	for i := range perRun {
		p.draws[key{fmt.Sprint("client-", n, "-", i), "site/+/state"}] = 1
	}
	p.open()
	p.recorder.Observe(p.pass(time.Minute), nil)
	return p.recorder.Flush()
}

// whole checks the file, and returns how many runs it has.
func (p *plant) whole() int {
	var verdict string
	require.NoError(p.t, view(p.path, func(tx *sql.Tx) error { return tx.QueryRow("PRAGMA integrity_check").Scan(&verdict) }))
	require.Equal(p.t, "ok", verdict)
	runs := p.rows("hours")
	require.Equal(p.t, runs*perRun, p.rows("subscriptions"))
	require.Equal(p.t, runs*perRun, p.rows("clients"))
	return runs
}

// child runs the test again in a process of its own, where isChild is true.
func (p *plant) child() *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^"+p.t.Name()+"$")
	cmd.Env = append(os.Environ(), "HISTORY_TEST_FILE="+p.path)
	return cmd
}

func (p *plant) isChild() bool {
	path, set := os.LookupEnv("HISTORY_TEST_FILE")
	if set {
		p.path = path
	}
	return set
}

func TestKillLosesNoFinishedRun(t *testing.T) {
	t.Parallel()
	p := newPlant(t)
	if p.isChild() {
		for n := p.rows("hours"); ; n++ {
			require.NoError(t, p.busyRun(n))
			fmt.Println(n + 1)
			require.NoError(t, p.recorder.Close())
		}
	}
	require.NoError(t, p.busyRun(0))
	require.NoError(t, p.recorder.Close())
	for round := range 10 {
		cmd := p.child()
		cmd.Env = append(cmd.Env, "TMPDIR="+t.TempDir())
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines, finished := bufio.NewReader(out), 0
		_, err = fmt.Fscanln(lines, &finished)
		time.Sleep(time.Duration(round*round) * time.Millisecond / 2) // only to vary where the kill lands
		require.NoError(t, cmd.Process.Kill())
		require.NoError(t, err)
		for err == nil {
			_, err = fmt.Fscanln(lines, &finished)
		}
		_ = cmd.Wait()
		require.GreaterOrEqual(t, p.whole(), finished)
	}
}

func TestFullDiskKeepsEarlierRuns(t *testing.T) {
	t.Parallel()
	p := newPlant(t)
	if !p.isChild() { // the limit holds for a whole process
		out, err := p.child().CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	var room syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &room))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 300_000, Max: room.Max}))
	finished := 0
	for ; p.busyRun(finished) == nil; finished++ {
		require.NoError(t, p.recorder.Close())
		require.Less(t, finished, 100)
	}
	require.Positive(t, finished)
	require.ErrorContains(t, p.recorder.Flush(), "cannot write the history")
	require.Equal(t, finished, p.whole())

	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &room))
	require.NoError(t, p.recorder.Close())
	require.Equal(t, finished+1, p.whole(), "what waited is written once there is room")
}

// withoutRoom lets no file grow until the returned function is called.
func withoutRoom(t *testing.T) (makeRoom func()) {
	var room syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &room))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 0, Max: room.Max}))
	return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &room)) }
}

func TestDiskFullFromTheStart(t *testing.T) {
	t.Parallel()
	p := newPlant(t)
	if !p.isChild() {
		out, err := p.child().CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	p.draws[historian] = 10
	// The first run has no file yet, and the second has the first's.
	for runs := 1; runs <= 2; runs++ {
		var notices []string
		makeRoom := withoutRoom(t)
		p.open()
		keeper := Keeper{Recorder: p.recorder, Notice: func(format string, args ...any) {
			notices = append(notices, fmt.Sprintf(format, args...))
		}}
		for range 2 {
			result := p.pass(time.Minute)
			require.ErrorContains(t, keeper.Keep(result, nil), "is full")
			require.Equal(t, monday.Add(time.Minute), result.Subscriptions[0].Since.UTC())
		}

		makeRoom()
		require.NoError(t, keeper.Keep(p.pass(time.Minute), nil))
		require.NoError(t, keeper.Close(nil, nil))
		require.Len(t, notices, 2)
		require.Contains(t, notices[0], "still trying")
		require.Equal(t, "the history can be written again", notices[1])
		require.Equal(t, runs, p.rows("hours"))
		require.Equal(t, 1, p.rows("subscriptions"))
	}
	require.InDelta(t, 0.1, p.review(week).Wildcards[0].Hours, 0.001, "the minutes that waited count too")
}
