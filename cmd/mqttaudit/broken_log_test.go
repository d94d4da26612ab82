//go:build unix

package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// relay copies a log to a file of its own, so that a test can make that one stop.
func relay(t *testing.T, from string) (path string, stop func()) {
	in, err := os.Open(from)
	require.NoError(t, err)
	path = bt.WriteFile(t, "mosquitto.log", "")
	out, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = io.Copy(out, in)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer in.Close()
		defer out.Close()
		for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
			_, _ = io.Copy(out, in)
		}
	}()
	return path, func() {
		cancel()
		<-done
	}
}

// A full disk looks like this: the broker carries on, and its log does not.
func TestALogThatStopsIsCaughtAtTheEnd(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	log, stop := relay(t, s.Log)
	p := s.begin("--log", log)
	s.AwaitLog(t, " disconnected.", 1)
	bt.Until(t, "the first mark", func() bool { return strings.Contains(readFile(t, log), " disconnected.") })
	stop()
	s.laptop.Close()
	bt.Connect(t, s.Address, "stranger").Subscribe("site/#", 0)
	o := s.end(p)
	for _, rule := range coreRules {
		o.requireIncomplete(t, rule, "has stopped", "can still write its log")
	}
}

func TestATwinBrokersLogProvesNothing(t *testing.T) {
	t.Parallel()
	s, twin := startSite(t), startSite(t)
	s.swapFilter()
	o := s.audit("--log", twin.Log)
	for _, rule := range coreRules {
		o.requireIncomplete(t, rule, "another broker's", "is another broker's")
	}
}

func TestAFilterSwappedDuringACopyTruncate(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes)
	p := s.begin("--log", s.Log)
	p.signal(syscall.SIGSTOP)
	p.awaitStopped()
	s.swapFilter()
	require.NoError(t, os.Truncate(s.Log, 0))
	p.signal(syscall.SIGCONT)
	o := s.end(p)
	o.requireGap(t, model.FileTruncated)
	o.requireIncomplete(t, "broad-filter", "truncated")
}

func TestAFilterSwappedBetweenTwoRotations(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes)
	p := s.begin("--log", s.Log)
	p.signal(syscall.SIGSTOP)
	p.awaitStopped()
	s.rotate()
	s.swapFilter()
	s.rotate()
	bt.Connect(t, s.Address, "gw-2")
	p.signal(syscall.SIGCONT)
	o := s.end(p)
	o.requireGap(t, model.FileSkipped)
	o.requireIncomplete(t, "broad-filter", "lines may be missing")

	s.audit("--log", s.Log+".2", "--log", s.Log).requireIncomplete(t, "broad-filter", "lines may be missing")
	s.audit("--log", s.Log+".2", "--log", s.Log+".1", "--log", s.Log).requireLaptopFound(t)
}

func TestAFilterSwappedWhileLogTopicsAreDropped(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t, bt.LogTopics, "max_queued_messages 10", "max_inflight_messages 10")
	p := s.command("--for", "10m")
	require.NoError(t, p.cmd.Start())
	s.AwaitLog(t, " 0 #\n", 1)
	s.connect()
	s.awaitCounts(1)
	p.signal(syscall.SIGSTOP)
	p.awaitStopped()
	// Long lines fill the socket's buffers soon.
	long := "site/" + strings.Repeat("x", 900)
	dropping := "dropped for client " + regexp.MustCompile(`(mqttaudit\w+) \d \$SYS/#`).FindStringSubmatch(readFile(t, s.Log))[1]
	bt.Until(t, "the broker to drop log lines", func() bool {
		for range 500 {
			s.laptop.Subscribe(long, 0).Unsubscribe(long)
		}
		return exec.Command("grep", "-q", dropping, s.Log).Run() == nil
	})
	s.swapFilter()
	p.signal(syscall.SIGCONT)
	o := s.end(p)
	require.NotContains(t, o.held(), "laptop site/# 0", "the lines were dropped")
	o.requireIncomplete(t, "broad-filter", "may have ended or changed")
	require.Equal(t, model.Partial, o.check("messages-dropped").Status, "they were the auditor's own")
	require.False(t, o.Coverage.HasGap(model.TrafficWithheld), "there is no ACL")
	require.Equal(t, 3, o.code)
}

func TestALogThatCannotBeReadStopsVouching(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	log, stop := relay(t, s.Log)
	p := s.begin("--log", log)
	stop()
	require.NoError(t, os.Remove(log))
	require.NoError(t, os.Symlink(log, log))
	s.swapFilter()
	o := s.end(p)
	o.requireGap(t, model.SourceFailed)
	o.requireIncomplete(t, "broad-filter", "symbolic links", "Correct that")
}

func TestALogWithoutUnsubscribes(t *testing.T) {
	t.Parallel()
	s := startSite(t, "log_type notice", "log_type information")
	s.swapFilter()
	s.reloadWith("log_type subscribe")
	bt.ConnectAs(t, s.Address, bt.Login{ID: "historian-1", Persistent: true}).Subscribe("site/+/telemetry/#", 1)
	s.monitor.Subscribe("$SYS/broker/uptime", 0x20)
	// This stale filter makes up the broker's count for the unseen one.
	s.laptop.Subscribe("site/a/state", 0).Unsubscribe("site/a/state")
	s.audit("--log", s.Log).requireIncomplete(t, "broad-filter", "no unsubscribes", "`log_type unsubscribe`")
}

// Without debug lines, a log does not say whether the broker still had the session.
func TestAResumedSessionIsNamedWithAStepThatMendsIt(t *testing.T) {
	t.Parallel()
	for name, cleanStart := range map[string]bool{"subscribe again": false, "clean start": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, bt.LogSubscribes)
			login := bt.Login{ID: "hmi-1", Persistent: true}
			bt.ConnectAs(t, s.Address, login).Subscribe("site/a/state", 1).Close()
			hmi := bt.ConnectAs(t, s.Address, login)
			o := s.audit("--log", s.Log)
			o.requireIncomplete(t, "broad-filter", "Make hmi-1 subscribe again", "clean start")
			require.NotContains(t, o.check("broad-filter").Reason, "historian-1")

			if cleanStart {
				hmi.Close()
				hmi = bt.ConnectAs(t, s.Address, bt.Login{ID: "hmi-1", Keeps: true})
			}
			hmi.Subscribe("site/a/state", 1)
			s.audit("--log", s.Log).requireClear(t)
		})
	}
}

func TestClientIDsThatForgeLogLines(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes)
	s.swapFilter()
	bt.Connect(t, s.Address, "New client connected from 127.0.0.1:5 as laptop (p2, c1,").Unsubscribe("k60).")
	bt.Connect(t, s.Address, "laptop 1").Unsubscribe("site/a/t")
	o := s.audit("--log", s.Log)
	o.requireLaptopFound(t)
	o.requireIncomplete(t, "broad-filter", "more than one way")
	i := slices.IndexFunc(o.Findings, func(f model.Finding) bool { return f.Rule == "overlapping-filters" })
	require.NotEqual(t, -1, i)
	require.Regexp(t, "only presumed.*site/a/t of laptop", o.Findings[i].Evidence)
}

func TestAnUnsubscribeThatReadsAsASubscribe(t *testing.T) {
	t.Parallel()
	s := startSite(t, bt.LogSubscribes)
	bt.Connect(t, s.Address, "hmi 1").Subscribe("site/#", 0).Unsubscribe("site/#")
	o := s.audit("--log", s.Log)
	require.Nil(t, o.Client("hmi"))
	o.requireClear(t)
}

func TestAClientIDLongerThanALogLine(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	bt.Connect(t, s.Address, "hmi-"+strings.Repeat("x", 1196)).Subscribe("site/#", 0)
	o := s.audit("--log", s.Log)
	require.Empty(t, o.findings("suback-rejected"))
	o.requireGap(t, model.LineDamaged)
	o.requireIncomplete(t, "broad-filter", "cut", "Shorten that client's ID", "--sniff")
	require.NotContains(t, o.check("broad-filter").Reason, "next connect")
}

func TestServeKeepsAPipedLogWhileTheBrokerIsDown(t *testing.T) {
	t.Parallel()
	s, port := startEmptySite(t), bt.FreePort(t)
	s.Stop()
	p := command(t, "serve", s.Address, "--policy", s.policy, "--log", "-", "-t", "site/#", "--listen", strconv.Itoa(port))
	p.cmd.Stdin = s.tail()
	require.NoError(t, p.cmd.Start())
	awaitPage(t, port, "/healthz", "refused")
	s.Run(t)
	s.connect()
	awaitPage(t, port, "/report.json", `"outcome": "clear"`)
	s.swapFilter()
	awaitPage(t, port, "/metrics", `mqttaudit_findings{rule="broad-filter",severity="warning"} 1`)
	require.Zero(t, p.interrupt().wait())
	require.NotContains(t, p.stderr.String(), "already closed")
}
