package tui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
	"mqttaudit/rates"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var epoch = time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)

// meter has a minute of traffic, in which later topics are busier.
func meter(topics ...string) *rates.Meter {
	m := rates.NewMeter(len(topics) + 1)
	for s := range 60 {
		for i, name := range topics {
			for range 1 + i%9*(1+s/10%3) {
				m.Counter.Add([]wire.Publish{{Topic: []byte(name), PayloadLen: 40, Size: 70}}, true)
			}
		}
		m.Tick(epoch.Add(time.Duration(s-59)*time.Second), time.Second)
	}
	return m
}

func plantMeter() *rates.Meter {
	topics := []string{"alarms"}
	for _, area := range []string{"press", "paint"} {
		for i := range 60 {
			topics = append(topics, fmt.Sprintf("site/%s/line%d/sensor%d", area, i%3, i))
		}
	}
	return meter(topics...)
}

func plant() *model.Result {
	m := plantMeter()
	loads := m.View([]string{"site/#", "site/press/+/#"}).Loads
	draw := func(rate float64) model.DeliveryRate { return model.DeliveryRate{Rate: &rate, Basis: model.Estimated} }
	const remedy = "Add `log_type subscribe` to mosquitto.conf, or pass --log FILE."
	r := &model.Result{
		Site: "Plant A",
		Findings: []model.Finding{
			{
				Rule: "broad-filter", Severity: model.Error, Client: "dash-7", Filter: "site/#",
				Message: "dash-7 has held site/# for at least 9d (limit 24h)", Evidence: []string{"It matches 120 topics.", "Seen in the broker log."},
				Steps: []model.Step{{Do: "Narrow the filter, or approve it:", Lines: []string{`  - {client: dash-7, filter: "site/#"}`}}},
			},
			{Rule: "historian-qos0", Severity: model.Warning, Client: "historian-1", Filter: "site/press/+/#",
				Message: "historian-1 is granted QoS 0", Fix: "Subscribe at QoS 1."},
			{
				Rule: "unknown-client", Severity: model.Warning, Client: "dash-7",
				Message: "dash-7 is not in the client list", Evidence: []string{"Seen in the broker log."}, Fix: "Find out whose it is.",
			},
		},
		Checks: []model.Check{
			{Rule: "broad-filter", Status: model.Fail, Core: true, Complete: true},
			{Rule: "historian-qos0", Status: model.Fail, Core: true, Complete: true},
			{Rule: "unknown-client", Status: model.NotChecked, Core: true, Reason: "The policy lists no clients. Run mqttaudit init."},
			{Rule: "suback-rejected", Status: model.Partial, Core: true, Reason: "Other clients' refusals are not all in sight. " + remedy},
		},
		Snapshot: model.Snapshot{
			Start: epoch.Add(-time.Minute), End: epoch, Totals: m.Totals(),
			ByBranch: []model.BranchTotal{{Filter: "site/paint/#", Sum: rates.Sum{Messages: 33540}}, {Filter: "site/press/#", Sum: rates.Sum{Messages: 31200}}},
			Broker: model.Broker{
				URL: "mqtt://plant.example:1883", Product: "mosquitto", Version: "2.0.21", Protocol: "5",
				Capabilities: &model.Capabilities{MaxQoS: 2, Retain: true, Wildcards: true, ReceiveMaximum: new(uint16(20))},
				Counters:     map[model.Stat]int64{model.StatConnected: 5, model.StatReceived: 1234567},
				Sys:          map[string]string{"$SYS/broker/uptime": "86400 seconds", "$SYS/broker/clients/connected": "5"},
			},
			Branches: []model.Branch{{Filter: "#", Measured: true, Code: new(wire.Code(0))}, {Filter: "safety/#", Code: new(wire.Code(0x87)), Outcome: "refused"}},
			Coverage: model.Coverage{
				Summary:       "1 subscription is out of sight; the broker sends 2.0 copies of each message.",
				Subscriptions: model.Visibility{Missing: "1 subscription is out of sight.", Remedy: remedy},
				Clients:       model.Visibility{Complete: true}, Sources: []string{"probe", "log"},
				Gaps: []model.Gap{{Kind: model.GapDisconnected, Source: "probe", Detail: "connection reset", Seconds: 4}},
			},
			Subscriptions: []model.Subscription{
				{
					Holding: &model.Holding{Client: "mqttauditX1", Filter: "#", QoS: new(0), Self: true},
					Since:   epoch.Add(-time.Minute), SinceExact: true, DeliveryRate: draw(1080),
				},
				{
					Holding: &model.Holding{Client: "dash-7", Filter: "site/#", QoS: new(1), Sources: []string{"log"}},
					Since:   epoch.AddDate(0, 0, -9), DeliveryRate: draw(1079), Load: loads[0], Share: new(0.99),
				},
				{
					Holding: &model.Holding{Client: "historian-1", Filter: "site/press/+/#", QoS: new(0)},
					Since:   epoch.Add(-3 * time.Hour), SinceExact: true, DeliveryRate: draw(520), Load: loads[1], Approval: &model.Approval{Client: "historian-*", Filter: "site/#", Owner: "OT data", Purpose: "Process record"},
				},
				{Holding: &model.Holding{Client: "hmi-2", Filter: "other/+"}, Since: epoch.Add(-time.Second)},
			},
			Clients: []model.Client{
				{
					Session:      &model.Session{ID: "dash-7", Address: "192.0.2.7:50112", Connected: new(true), Since: epoch.Add(-time.Hour), Sources: []string{"log"}},
					DeliveryRate: draw(1079),
				},
				{
					Session: &model.Session{ID: "historian-1", Connected: new(true), Dropping: true},
					Role:    "historian", RoleGuessed: true, DeliveryRate: draw(520),
				},
				{
					Session: &model.Session{ID: "hmi-2", Connected: new(false), Persistent: new(true), Queued: new(int64(12))},
					Role:    "hmi", Owner: "Controls",
				},
				{Session: &model.Session{ID: "mqttauditX1", Connected: new(true), Self: true}, DeliveryRate: draw(1080)},
			},
			Refusals: []model.SubscribeRefusal{{Client: "dash-7", Filter: "safety/#", Code: new(wire.Code(0x87))}},
		},
	}
	return r.FailingOn(model.Warning)
}

// crowd has n each of findings, subscriptions and clients.
func crowd(n int) *model.Result {
	r := plant()
	r.Findings = nil
	r.Subscriptions = nil
	r.Clients = nil
	for i := range n {
		name := fmt.Sprintf("client-%06d", i*7919%n)
		draw := model.DeliveryRate{Rate: new(float64(n - i))}
		r.Findings = append(r.Findings, model.Finding{Rule: "broad-filter", Severity: model.Error, Client: name, Message: name + " holds too much"})
		r.Subscriptions = append(r.Subscriptions, model.Subscription{Holding: &model.Holding{Client: name, Filter: "site/" + name + "/#"}, Since: epoch, DeliveryRate: draw})
		r.Clients = append(r.Clients, model.Client{
			Session:      &model.Session{ID: fmt.Sprintf("client-%06d", i)},
			DeliveryRate: model.DeliveryRate{Rate: new(float64(i * 7919 % n))},
		})
	}
	return r
}

// driver runs an app's commands in line.
type driver struct{ *app }

func drive(o Options, width, height int, msgs ...tea.Msg) driver {
	d := driver{newModel(o)}
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	for _, msg := range msgs {
		d.send(msg)
	}
	return d
}

func (d driver) send(msg tea.Msg) {
	_, cmd := d.Update(msg)
	d.View()
	d.run(cmd)
}

func (d driver) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	msg := cmd()
	if batch, ok := msg.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			d.run(cmd)
		}
		return
	}
	d.send(msg)
}

func keyPress(name string) tea.KeyPressMsg {
	named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace}
	if code, ok := named[name]; ok {
		return tea.KeyPressMsg{Code: code}
	}
	if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
		return tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
	}
	return tea.KeyPressMsg{Code: rune(name[0]), Text: name}
}

// keys presses each word. A word that names no key is typed.
func (d driver) keys(words string) driver {
	for name := range strings.FieldsSeq(words) {
		d.send(keyPress(name))
	}
	return d
}

func (d driver) text() string { return ansi.Strip(d.View().Content) }

// chosen is the selected row.
func (d driver) chosen() string {
	_, after, _ := strings.Cut(d.text(), "\n›")
	row, _, _ := strings.Cut(after, "\n")
	return row
}

func (d driver) golden(t *testing.T, name string) {
	t.Helper()
	var got strings.Builder
	for l := range strings.SplitSeq(d.text(), "\n") {
		got.WriteString(strings.TrimRight(l, " ") + "\n")
	}
	path := filepath.Join("testdata", name+".golden")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), got.String(), "go test ./tui -update rewrites it")
}
