package main

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"net/http"
	"os"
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

const weekPolicy = `
username: plant
branches: site/#
history: history.db
clients:
  - {id: "historian-*", role: historian}
  - {id: "gw-*", role: gateway}
  - {id: "hmi-*", role: hmi}
  - {id: "worker-*", role: other}
  - {id: "nightly-*", role: other}
wildcards:
  - {client: "historian-*", filter: "site/+/telemetry/#", owner: OT, purpose: Record}
`

// week is a site whose clients come and go. Those with a session subscribe only when they first start.
type week struct {
	*debianSite
	clients map[string]*bt.Client
	flags   []string
}

var weekClients = []string{"historian-3", "historian-5", "worker", "hmi-3", "hmi-5", "gw"}

func startWeek(t *testing.T) *week {
	w := &week{debianSite: startDebianSite(t, bt.LogSubscribes), clients: map[string]*bt.Client{}}
	w.flags = []string{discover, "--policy", bt.WriteFile(t, "p.yaml", weekPolicy), "--password-file", bt.WriteFile(t, "password", "secret")}
	w.restartClients(weekClients...)
	w.clients["historian-3"].Subscribe("site/+/telemetry/#", 1)
	w.clients["historian-5"].Subscribe("site/b/telemetry/#", 1)
	w.nightly().Subscribe("site/orders", 1).Close()
	return w
}

func (w *week) nightly() *bt.Client { return w.connect(bt.Login{ID: "nightly-1", Persistent: true}) }

func (w *week) restartClients(names ...string) {
	for _, name := range names {
		if c := w.clients[name]; c != nil {
			c.Close()
		}
		random := bt.Login{ID: name + "-" + rand.Text()[:8], V311: name == "hmi-3"}
		switch name {
		case "historian-3", "historian-5":
			w.clients[name] = w.connect(bt.Login{ID: name, Persistent: true, V311: name == "historian-3"})
		case "worker":
			w.clients[name] = w.connect(random).Subscribe("$share/work/site/a/state", 1)
		case "gw":
			w.clients[name] = w.connect(random).Repeat(1, "site/a/telemetry/t", "site/b/telemetry/t", "site/a/state")
		default:
			w.clients[name] = w.connect(random).Subscribe("site/a/state", 0)
		}
	}
}

func (w *week) restartBroker() {
	w.Stop()
	w.run()
	w.restartClients(weekClients...)
}

// autosave is what the broker does every half hour.
func (w *week) autosave() {
	saves := func() int { return strings.Count(readFile(w.t, debianLog), "Saving") }
	before := saves()
	w.Signal(syscall.SIGUSR1)
	bt.Until(w.t, "a save", func() bool { return saves() > before })
}

func (w *week) audit() outcome {
	return startAudit(w.t, append(w.flags, "--for", "2s")...).outcome()
}

// pass plays the days. Each ends with a rotation, so that the first subscribes are gone by the fourth.
func (w *week) pass(evening func()) {
	days := []func(){
		func() {},
		func() { w.restartClients("hmi-3", "hmi-5", "historian-5") },
		w.restartBroker,
		func() { w.restartClients(weekClients...); w.nightly().Close() },
		func() { w.restartBroker(); w.restartBroker() },
		func() { w.restartClients("gw", "worker", "historian-3") },
		func() { w.restartBroker(); w.restartClients("hmi-5", "historian-5") },
	}
	for i, day := range days {
		w.t.Log("day", i+1)
		day()
		w.autosave()
		evening()
		w.rotate()
	}
	require.NotContains(w.t, readFile(w.t, debianLog), "telemetry")
}

func TestADailyAuditStaysClearForAWeek(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := startWeek(t)
	w.pass(func() { w.audit().requireClear(t) })
	w.connect(bt.Login{ID: "laptop"}).Subscribe("site/#", 0)
	o := w.audit()
	require.Equal(t, []string{"warning broad-filter laptop site/#", "warning unknown-client laptop "}, o.findings("broad-filter", "unknown-client"))
	require.Contains(t, o.held(), "historian-5 site/b/telemetry/# 1")

	require.NoError(t, os.Remove(debianLog+".2.gz"))
	w.rotate()
	w.rotate()
	w.rotate()
	require.False(t, w.audit().Coverage.Subscriptions.Complete, "the log no longer reaches back to the last audit")
}

var serveWeek = flag.Bool("week", false, "also play the week to serve")

func TestServeStaysClearForAWeek(t *testing.T) {
	if !*serveWeek {
		t.Skip("it takes 17 minutes; pass -week")
	}
	if !isolated(t) {
		return
	}
	w, port := startWeek(t), bt.FreePort(t)
	p := start(t, append([]string{"serve", "--listen", strconv.Itoa(port)}, w.flags...)...)
	defer func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		p.wait()
		t.Log(p.stderr.String())
	}()
	await := func(what string, wanted func(outcome) bool) {
		bt.Until(t, what, func() bool {
			o := outcome{Result: new(model.Result)}
			reply, err := http.Get("http://" + bt.Loopback(port) + "/report.json")
			if err != nil {
				return false
			}
			defer reply.Body.Close()
			return json.NewDecoder(reply.Body).Decode(o.Result) == nil && wanted(o)
		})
	}
	// For 15 minutes after a restart, the messages that serve may have missed keep one check incomplete.
	w.pass(func() {
		evening := time.Now()
		await("a quiet report", func(o outcome) bool {
			lacks := o.IncompleteChecks()
			missedMessages := slices.Equal(lacks, []string{"historian-qos0"}) && o.Coverage.HasGap(model.Disconnected)
			return o.End.After(evening) && o.Count(model.Error)+o.Count(model.Warning) == 0 && (len(lacks) == 0 || missedMessages)
		})
	})
	time.Sleep(15 * time.Minute)
	await("an all-clear", func(o outcome) bool { return o.Outcome == model.Clear })
	w.connect(bt.Login{ID: "laptop"}).Subscribe("site/#", 0)
	await("the laptop", func(o outcome) bool { return len(o.findings("broad-filter", "unknown-client")) == 2 })
}
