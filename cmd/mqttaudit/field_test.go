package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestFieldFailures(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all", "max_queued_messages 10")
	connect := func(id string) *bt.Client { return bt.Connect(t, m.Address, id) }
	gw := connect("gw-1")
	for i := range 5 {
		gw.Retain(fmt.Sprint("site/a/telemetry/r", i), "1")
	}
	gw.Sync()
	connect("historian-1").Subscribe("site/a/#", 1).Close()
	connect("historian-1").Subscribe("site/a/#", 1).Subscribe("site/a/telemetry/t", 1)
	connect("hmi-1").Subscribe("site/+/+/+", 0).Subscribe("Site/b/#", 0)
	connect("ingest-1").Subscribe("site/b/#", 0)
	connect("ingest-2").Subscribe("site/b/#", 0)
	bt.ConnectAs(t, m.Address, bt.Login{ID: "retired", V311: true, Persistent: true}).Subscribe("site/a/cmd/x", 0).Close()
	bt.ConnectAs(t, m.Address, bt.Login{ID: "slow", Stalled: true}).Subscribe("site/a/cmd/x", 1)
	for range 4 {
		connect("twin")
	}
	gw.Repeat(1, "site/a/telemetry/t", "site/a/cmd/x", "site/b/telemetry/t", "site/b/telemetry/u", "site/b/telemetry/cmd")
	p := startAudit(t, m.Address, "--log", m.Log, "--for", "5s", "--policy", bt.WriteFile(t, "p.yaml", "clients: [{id: historian-1, role: historian}, {id: '*'}]"))
	awaitProbe(t, m, "0 #")
	for _, seq := range []int{0, 1, 2, 5, 6} {
		gw.Publish("spBv1.0/g/NDATA/n", 0, bt.Sparkplug(seq, 1))
	}

	require.ElementsMatch(t, []string{
		"warning outdraws-historian hmi-1 site/+/+/+",
		"warning role-scope historian-1 site/a/#",
		"warning overlapping-filters historian-1 site/a/#",
		"info duplicate-consumers ingest-1 site/b/#",
		"warning silent-filter hmi-1 Site/b/#",
		"warning retained-replay historian-1 ",
		"warning not-delivered slow site/a/cmd/x",
		"info abandoned-session retired site/a/cmd/x",
		"error client-id-conflict twin ",
		"info topic-shape  ",
		"warning sparkplug-gap  spBv1.0/g/+/n/#",
	}, p.outcome().findings())
}

// site is a well-run broker: its policy, its subscribers as "ID QOS FILTER", and its traffic.
type site struct {
	policy string
	subs   [][3]string
	play   func(gw *bt.Client)
}

var wellRun = map[string]site{
	"plant": {
		policy: `
clients: [{id: "historian-*", role: historian}, {id: "hmi-*", role: hmi}, {id: alarms, role: alarm}, {id: dash, role: dashboard}, {id: gw, role: gateway}]
wildcards: [{client: "historian-*", filter: "site/+/telemetry/#", owner: OT, purpose: Record}]`,
		subs: [][3]string{
			{"historian-1", "1", "$share/h/site/+/telemetry/#"}, {"historian-2", "1", "$share/h/site/+/telemetry/#"}, {"hmi-1", "0", "site/a/telemetry/+"},
			{"hmi-2", "0", "site/a/telemetry/+"}, {"alarms", "1", "site/+/alarm/#"}, {"dash", "0", "site/kpi/#"}, {"gw", "1", "site/a/cmd/#"},
		},
		play: func(gw *bt.Client) {
			gw.Repeat(1, "site/a/telemetry/t", "site/a/telemetry/u", "site/b/telemetry/t").Repeat(0, "site/kpi/oee", "site/a/debug")
		},
	},
	"Sparkplug": {
		policy: `
clients: [{id: ignition, role: historian}, {id: gw, role: gateway}]
wildcards: [{client: ignition, filter: "spBv1.0/#", owner: SCADA, purpose: Primary host}]`,
		subs: [][3]string{
			{"ignition", "0", "spBv1.0/#"}, {"ignition", "1", "spBv1.0/STATE/scada"}, {"gw", "1", "spBv1.0/Plant/NCMD/Edge1"},
			{"gw", "1", "spBv1.0/Plant/DCMD/Edge1/#"}, {"gw", "1", "spBv1.0/STATE/scada"},
		},
		play: func(gw *bt.Client) {
			gw.Publish("spBv1.0/STATE/scada", 1, []byte(`{"online":true}`))
			gw.Publish("spBv1.0/Plant/NBIRTH/Edge1", 0, bt.Sparkplug(0, 200))
			gw.Publish("spBv1.0/Plant/DBIRTH/Edge1/Pump", 0, bt.Sparkplug(1, 50))
			for seq := 2; seq < 600; seq++ {
				gw.Publish([]string{"spBv1.0/Plant/NDATA/Edge1", "spBv1.0/Plant/DDATA/Edge1/Pump"}[seq%2], 0, bt.Sparkplug(seq%256, 2))
			}
		},
	},
	"Home Assistant": {
		policy: `
clients: [{id: homeassistant, role: other}, {id: gw, role: gateway}]
wildcards:
  - {client: homeassistant, filter: "homeassistant/#", owner: Me, purpose: Discovery}
  - {client: gw, filter: "zigbee2mqtt/#", owner: Me, purpose: Commands}`,
		subs: [][3]string{
			{"homeassistant", "0", "homeassistant/#"}, {"homeassistant", "0", "homeassistant/+/+/config"}, {"homeassistant", "0", "zigbee2mqtt/Living Room Lamp"},
			{"homeassistant", "0", "zigbee2mqtt/Living Room Lamp/availability"}, {"homeassistant", "0", "zigbee2mqtt/Door"}, {"homeassistant", "0", "zigbee2mqtt/bridge/state"},
			{"homeassistant", "0", "tasmota/discovery/#"}, {"gw", "0", "zigbee2mqtt/#"}, {"gw", "0", "homeassistant/status"},
		},
		play: func(gw *bt.Client) {
			gw.Repeat(0, "zigbee2mqtt/Living Room Lamp", "zigbee2mqtt/Living Room Lamp/set", "zigbee2mqtt/Door/availability", "zigbee2mqtt/bridge/logging",
				"homeassistant/sensor/0x00158d0001a2b3c4/temperature/config", "homeassistant/light/lamp/config")
		},
	},
}

func TestWellRunSitesAreQuiet(t *testing.T) {
	t.Parallel()
	for name, s := range wellRun {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := bt.StartMosquitto(t, "log_type all")
			clients := map[string]*bt.Client{}
			for _, sub := range s.subs {
				if clients[sub[0]] == nil {
					clients[sub[0]] = bt.Connect(t, m.Address, sub[0])
				}
				clients[sub[0]].Subscribe(sub[2], sub[1][0]-'0')
			}
			p := startAudit(t, m.Address, "--log", m.Log, "--for", "5s", "--policy", bt.WriteFile(t, "p.yaml", s.policy))
			awaitProbe(t, m, "0 #")
			s.play(clients["gw"])
			o := p.outcome()
			require.Zero(t, o.Count(model.Error)+o.Count(model.Warning), o.findings())
			require.Zero(t, o.code, o.Checks)
			if o.Sparkplug != nil {
				require.Equal(t, 250.0, o.Sparkplug.Rebirth.Metrics)
			}
		})
	}
}
