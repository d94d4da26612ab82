//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// holderLog is a broker's log in which one client holds some filters.
func holderLog(t *testing.T, id string, filters ...string) string {
	log := "1000000000: mosquitto version 2.0.11 starting\n1000000001: New client connected from 10.0.0.7:1 as " + id + " (p2, c1, k60).\n"
	for _, filter := range filters {
		log += "1000000002: " + id + " 1 " + filter + "\n"
	}
	return bt.WriteFile(t, "m.log", log)
}

func TestNoCommandJoinsAGroupOrQueue(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"$q/orders/new/+", "$queue/jobs/orders/+", "$oshare/g/orders/+", "$stream/orders", "$q/$later/orders/+"} {
		broker := new(bt.Script)
		address := broker.Start(t)
		log := holderLog(t, "historian-1", filter)
		var running []*process
		for _, args := range [][]string{
			{"audit", address, "-t", filter, "--log", log},
			{"audit", address, "-t", filter, "--client-id", "auditor"},
			{"size", address, filter},
			{"why", address, filter},
			{"why", address, filter + "/a#"},
			{"why", address, "--client", "historian-1", "--log", log},
		} {
			running = append(running, start(t, append(args, "--for", "1s")...))
		}
		for _, p := range running {
			require.NotEqual(t, 2, p.wait(), "%v: %s", p.cmd.Args, &p.stderr)
		}
		sent := broker.Seen().Filters
		require.Contains(t, sent, "#")
		for _, f := range sent {
			require.True(t, f == "$SYS/#" || !strings.HasPrefix(f, "$"), "for %s it sent %s", filter, f)
		}
	}
}

func TestAFilterThatIsNotSentIsUnknown(t *testing.T) {
	t.Parallel()
	address := new(bt.Script).Start(t)
	startWhy(t, address, "$stream/orders", "--for", "1s").requireAnswer(answer{model.Unseen, "unseen", ""})
	o := startAudit(t, address, "-t", "$stream/orders", "--for", "0").outcome()
	require.Contains(t, o.gap(t, "$stream/orders").Detail, "group or queue")
	require.Empty(t, o.Refusals)
}

func TestAQueueOfEverythingIsBroad(t *testing.T) {
	t.Parallel()
	o := startAudit(t, "--log", holderLog(t, "laptop", "$q/#", "$q/orders/new/+")).outcome()
	found := o.findings("broad-filter")
	require.Len(t, found, 1)
	require.Contains(t, found[0], "laptop $q/#")
}

func (o outcome) fix(t *testing.T, rule, filter string) string {
	t.Helper()
	i := slices.IndexFunc(o.Findings, func(f model.Finding) bool { return f.Rule == rule && f.Filter == filter })
	require.NotEqual(t, -1, i, o.Findings)
	return o.Findings[i].Fix
}

func TestARefusalsFixGrantsOnlyThatFilter(t *testing.T) {
	t.Parallel()
	log, err := filepath.Abs("testdata/logs/emqx-5.8-denied.log")
	require.NoError(t, err)
	fix := startAudit(t, "--log", log).outcome().fix(t, "suback-rejected", "plant/line3/alarms")
	require.Contains(t, fix, `{allow, {username, "operator"}, subscribe, [{eq, "plant/line3/alarms"}]}.`)
	require.NotContains(t, fix, "#")
}

func TestFollowingARefusalsFixOnMosquitto(t *testing.T) {
	t.Parallel()
	ctrl := bt.Need(t, "mosquitto_ctrl")
	rules := filepath.Join(t.TempDir(), "dynsec.json")
	require.NoError(t, exec.Command(ctrl, "dynsec", "init", rules, "admin", "pw").Run())
	m := bt.StartMosquitto(t, "log_type all", bt.DynamicSecurityFile(t, rules))
	dynsec := func(args string) {
		out, err := exec.Command("sh", "-c", fmt.Sprintf("%s -h 127.0.0.1 -p %d -u admin -P pw dynsec %s", ctrl, m.Port, args)).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.NotContains(t, string(out), "Error", args)
	}
	const filter = "line 3/+/it's"
	connect := func(user string) *bt.Client {
		return bt.ConnectAs(t, m.Address, bt.Login{ID: user + "-1", User: user, Password: "pw"})
	}
	for _, user := range []string{"hmi", "other", "auditor"} {
		dynsec("createClient " + user + " -p pw")
	}
	require.False(t, connect("hmi").Try(filter, 0).Granted())

	password := bt.WriteFile(t, "password", "pw")
	o := startAudit(t, m.Address, "-u", "auditor", "--password-file", password, "--log", m.Log, "--for", "0").outcome()
	fixes := o.fix(t, "suback-rejected", filter) + o.fix(t, "suback-rejected", "$SYS/#")
	for _, command := range regexp.MustCompile("`mosquitto_ctrl dynsec (.*?)`").FindAllStringSubmatch(fixes, -1) {
		dynsec(command[1])
	}
	require.True(t, connect("hmi").Try(filter, 0).Granted())
	require.True(t, connect("auditor").Try("$SYS/#", 0).Granted())
	require.False(t, connect("hmi").Try("#", 0).Granted())
	require.False(t, connect("hmi").Try("$SYS/#", 0).Granted())
	require.False(t, connect("other").Try(filter, 0).Granted())
}

func TestWhyAsksForAccessToTheWholeFilter(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "acl_file "+bt.WriteFile(t, "acl", "user admin\ntopic readwrite #\n"))
	bt.ConnectAs(t, m.Address, bt.Login{ID: "gw", User: "admin"}).Repeat(0, "site/l1/alarm", "site/l2/alarm")
	d := startWhy(t, m.Address, "site/+/alarm", "-u", "hmi", "--compare-username", "admin").requireAnswer(answer{model.Silent, "acl-silent", ""})
	require.Contains(t, d.Causes[0].Next, "read access to 'site/+/alarm'")
}

func TestTheBrokerGetsEachDisconnectUnderLoad(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	bt.Connect(t, m.Address, "gw").Repeat(0, slices.Repeat([]string{"site/a"}, 100)...)
	const runs = 8
	for range runs {
		require.NotEqual(t, 2, startAudit(t, m.Address, "--for", "100ms").wait())
	}
	var left [][]byte
	bt.Until(t, "two connections of each run to end", func() bool {
		log, _ := os.ReadFile(m.Log)
		left = regexp.MustCompile(`Client mqttaudit.*`).FindAll(log, -1)
		return len(left) == 2*runs
	})
	for _, line := range left {
		require.Regexp(t, ` disconnected\.$`, string(line))
	}
}

func (p *process) signal(s os.Signal) { require.NoError(p.t, p.cmd.Process.Signal(s)) }

// awaitStopped returns once the process has stopped, as a shell would see it.
func (p *process) awaitStopped() {
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	require.NoError(p.t, err)
	require.False(p.t, status.Exited(), &p.stderr)
}

func (o outcome) requireOnlyPaused(t *testing.T) {
	t.Helper()
	var paused []string
	for _, gap := range o.Coverage.Gaps {
		require.NotEqual(t, model.GapDisconnected, gap.Kind, gap)
		require.NotContains(t, gap.Detail, "the broker")
		if gap.Kind == model.GapPaused {
			require.Contains(t, gap.Detail, "the auditor itself was paused")
			paused = append(paused, gap.Source)
		}
	}
	require.ElementsMatch(t, []string{"probe", "$SYS"}, paused)
}

func TestCtrlZDisconnectsFirst(t *testing.T) {
	t.Parallel()
	broker := new(bt.Script)
	p := startAudit(t, broker.Start(t), "--for", "1m")
	for round := 1; round <= 2; round++ {
		bt.Until(t, "the probe", func() bool { return len(broker.Seen().Filters) == 2*round })
		time.Sleep(300 * time.Millisecond) // for the SUBACK to arrive: before it, a pause loses nothing
		p.signal(syscall.SIGTSTP)
		p.awaitStopped()
		require.Zero(t, broker.Seen().Open)
		require.Equal(t, 2*round, broker.Seen().Disconnects)
		p.signal(syscall.SIGCONT)
	}
	bt.Until(t, "the probe", func() bool { return broker.Seen().Open == 2 })
	p.interrupt().outcome().requireOnlyPaused(t)
}

func TestWhyStartsAgainAfterCtrlZ(t *testing.T) {
	t.Parallel()
	broker := new(bt.Script)
	p := startWhy(t, broker.Start(t), "site/a")
	bt.Until(t, "the filter", func() bool { return slices.Contains(broker.Seen().Filters, "site/a") })
	p.signal(syscall.SIGTSTP)
	p.awaitStopped()
	require.Zero(t, broker.Seen().Open)
	p.signal(syscall.SIGCONT)
	bt.Until(t, "it to receive and leave", func() bool {
		broker.Publish("site/a", "x")
		return broker.Seen().Disconnects == 2
	})
	p.requireAnswer(answer{verdict: model.Receives})
}

func TestAStoppedAuditorKeepsItsRatesTrue(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	bt.Connect(t, m.Address, "gw").Repeat(0, slices.Repeat([]string{"site/a"}, 100)...) // 2,000 a second
	clock := bt.Connect(t, m.Address, "hmi-1").Subscribe("site/a", 0)
	awaitMore := func(messages int) {
		before, _, _ := clock.Received()
		bt.Until(t, "traffic", func() bool { n, _, _ := clock.Received(); return n >= before+messages })
	}
	p := startAudit(t, m.Address, "-t", "site/#", "--log", m.Log, "--for", "1m")
	awaitProbe(t, m, "site/#")
	awaitMore(7000)
	p.signal(syscall.SIGSTOP)
	awaitMore(20_000)
	p.signal(syscall.SIGCONT)
	m.AwaitLog(t, " 0 $SYS/#", 2)
	awaitMore(6000)

	o := p.interrupt().outcome()
	o.requireOnlyPaused(t)
	require.InDelta(t, 10.5, o.gap(t, "probe").Seconds, 2)
	require.InEpsilon(t, 2000, o.Totals.Rate, 0.1)
	require.Less(t, o.Totals.PeakRate, 3000.0)
	require.Empty(t, o.Bursts)
	require.Empty(t, o.findings("messages-dropped"))
	t.Log(o.Totals.Rate, o.Totals.PeakRate, o.Coverage.Gaps)
}
