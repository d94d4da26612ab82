package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// stockSite is a broker whose clients connect, subscribe and publish as the stock products do. docs/products.md has the sources.
type stockSite struct {
	*bt.Mosquitto
	t *testing.T
}

const homeAssistantID, zigbeeID = "3Vq8hZ0aLk2mN5pR7sT9uW", "mqttjs_5f3c9a1e"

func (s stockSite) join(l bt.Login, qos byte, filters ...string) *bt.Client {
	l.V311 = true
	c := bt.ConnectAs(s.t, s.Address, l)
	for _, filter := range filters {
		c.Subscribe(filter, qos)
	}
	return c
}

// dayOld is a policy that says nothing, but that a day has passed.
func (s stockSite) dayOld() string { return bt.WriteFile(s.t, "p.yaml", "limits: {long_lived: 1s}") }

// sends keeps a client publishing payloads of a size, at one turn in every few.
func (s stockSite) sends(c *bt.Client, qos byte, every, size int, topics ...string) {
	turn := size
	repeat(s.t, func() {
		if turn++; turn%every == 0 {
			for i, name := range topics {
				c.Publish(name, qos, []byte(strings.Repeat("x", size+7*i)))
			}
		}
	})
}

func (s stockSite) home() {
	ha := s.join(bt.Login{ID: homeAssistantID, Will: "homeassistant/status"}, 0, "homeassistant/status",
		"drop_connect/discovery/#", "dsmr/#", "esphome/discover/#", "fully/deviceInfo/+", "inels/status/#", "pglab/discovery/#",
		"cloudapp/QBUSMQTTGW/state", "cloudapp/QBUSMQTTGW/+/state", "tasmota/discovery/#", "zigbee2mqtt/bridge/state", "zigbee2mqtt/bridge/info")
	for component := range strings.FieldsSeq("binary_sensor button climate cover device device_automation event fan light lock number select sensor switch update") {
		ha.Subscribe("homeassistant/"+component+"/+/config", 0).Subscribe("homeassistant/"+component+"/+/+/config", 0)
	}
	zigbee := s.join(bt.Login{ID: zigbeeID, Will: "zigbee2mqtt/bridge/state"}, 0, "zigbee2mqtt/#", "homeassistant/status", "homeassistant/#")
	zigbee.RetainQoS1("zigbee2mqtt/bridge/state", `{"state":"online"}`)
	zigbee.Unsubscribe("homeassistant/#")
	for i, name := range []string{"Living Room Lamp", "Front door", "0x00158d0001a2b3c4", "Kitchen/Motion"} {
		zigbee.Retain(fmt.Sprintf("homeassistant/sensor/0x00158d0001a2b3c%d/linkquality/config", i), strings.Repeat("x", 600))
		zigbee.Retain("zigbee2mqtt/"+name+"/availability", `{"state":"online"}`)
		ha.Subscribe("zigbee2mqtt/"+name, 0).Subscribe("zigbee2mqtt/"+name+"/availability", 0)
		s.sends(zigbee, 0, 3+i, 90+11*i, "zigbee2mqtt/"+name, "zigbee2mqtt/bridge/logging")
	}
	for i := range 12 {
		mac := fmt.Sprintf("%06X", 0xA1B2C3+i*0x1357)
		name := "tasmota_" + mac
		plug := s.join(bt.Login{ID: "DVES_" + mac, Will: "tele/" + name + "/LWT"}, 0, "cmnd/"+name+"/#", "cmnd/tasmotas/#", "cmnd/DVES_"+mac+"_fb/#")
		plug.Retain("tele/"+name+"/LWT", "Online")
		plug.Publish("cmnd/"+name+"/POWER", 0, nil)
		plug.Retain("tasmota/discovery/84F3EB"+mac+"/config", strings.Repeat("x", 700))
		plug.Retain("tasmota/discovery/84F3EB"+mac+"/sensors", strings.Repeat("x", 200))
		for _, last := range []string{"tele/@/LWT", "tele/@/STATE", "tele/@/SENSOR", "stat/@/RESULT", "stat/@/STATUS10", "stat/@/STATUS11"} {
			ha.Subscribe(strings.Replace(last, "@", name, 1), 0)
		}
		s.sends(plug, 0, 5+i%4, 240+i, "tele/"+name+"/STATE", "tele/"+name+"/SENSOR")
		if i == 0 {
			s.sends(ha, 0, 9, 2, "cmnd/"+name+"/Power1", "zigbee2mqtt/Living Room Lamp/set")
			s.sends(plug, 0, 9, 14, "stat/"+name+"/RESULT", "stat/"+name+"/POWER")
		}
	}
}

func (s stockSite) sparkplug() {
	const state = "spBv1.0/STATE/scada"
	s.join(bt.Login{ID: "ME-5d1c7a02-93be-4f1a", Will: state}, 0, "spBv1.0/#").Subscribe(state, 1).RetainQoS1(state, `{"online":true}`)
	for i := range 6 {
		path := func(kind string) string { return fmt.Sprint("spBv1.0/Plant/", kind, "/Edge", i) }
		node := s.join(bt.Login{ID: fmt.Sprintf("MT-%08x-77aa", 0x1a2b3c4d*(i+1)%0x7fffffff), Will: path("NDEATH")}, 1, path("NCMD"), path("DCMD")+"/#", state)
		node.Publish(path("NBIRTH"), 0, bt.Sparkplug(0, 200))
		seq := 0
		repeat(s.t, func() {
			seq++
			node.Publish([]string{path("NDATA"), path("DDATA") + "/Pump"}[seq%2], 0, bt.Sparkplug(seq%256, 2+i))
		})
	}
	s.join(bt.Login{ID: "Telegraf-Consumer-aB3xZ"}, 0, "$SYS/#")
}

func (s stockSite) thinEdge() {
	service := func(id, name string, filters ...string) *bt.Client {
		own := "te/device/main/service/" + name
		c := s.join(bt.Login{ID: id, Persistent: true, Will: own + "/status/health"}, 1, append(filters, own+"/cmd/health/check")...)
		c.RetainQoS1(own+"/status/health", `{"status":"up"}`)
		return c
	}
	const all = "te/+/+/+/+"
	agent := service("tedge-agent#te/device/main//", "tedge-agent", all, all+"/twin/+", all+"/m/+", all+"/e/+", all+"/a/+", all+"/cmd/+", all+"/status/+",
		"te/device/main///cmd/+/+", "tedge/measurements", "tedge/measurements/+", "tedge/events/+")
	agent.RetainQoS1("te/device/main///cmd/restart", "{}")
	mapper := service("tedge-mapper-c8y", "tedge-mapper-c8y", all, all+"/twin/+", all+"/m/+", all+"/m/+/meta", all+"/e/+", all+"/a/+",
		all+"/status/health", all+"/cmd/+", all+"/cmd/+/+", "c8y/s/ds", "c8y/devicecontrol/notifications")
	collectd := service("tedge-mapper-collectd", "tedge-mapper-collectd", "collectd/#")
	s.join(bt.Login{ID: "tedge-mapper-bridge-c8y", Persistent: true}, 1, "c8y/s/us/#", "c8y/t/us/#", "c8y/s/uc/#", "c8y/s/ut/#",
		"c8y/inventory/managedObjects/update/#", "c8y/measurement/measurements/create", "c8y/event/events/create")
	s.join(bt.Login{ID: "last_will_c8y_mapper", Will: "c8y/s/us"}, 1)
	s.sends(s.join(bt.Login{ID: "tedge-collectd"}, 0), 0, 2, 20, "collectd/gateway/cpu/percent-active", "collectd/gateway/memory/percent-used")
	s.sends(collectd, 1, 2, 80, "te/device/main///m/")
	s.sends(s.join(bt.Login{ID: "modbus-reader"}, 0), 1, 1, 40, "te/device/pump1///m/environment", "te/device/pump2///m/environment")
	s.sends(mapper, 1, 1, 180, "c8y/measurement/measurements/create")
}

func (o outcome) products() map[string]int {
	found := map[string]int{}
	for _, c := range o.Clients {
		if c.Product != "" {
			found[c.Product]++
		}
	}
	return found
}

// serious is the errors and warnings.
func (o outcome) serious() (lines []string) {
	for _, line := range o.findings() {
		if !strings.HasPrefix(line, "info") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestStockSitesAreQuietWithNoPolicy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build    func(stockSite)
		products map[string]int
		findings []string
	}{
		"home":         {stockSite.home, map[string]int{"Home Assistant": 1, "zigbee2mqtt": 1, "Tasmota": 12}, nil},
		"thin-edge.io": {stockSite.thinEdge, map[string]int{"thin-edge.io": 4}, nil},
		"Sparkplug": {
			stockSite.sparkplug, map[string]int{"Sparkplug host": 1, "Sparkplug node": 6, "Telegraf": 1},
			[]string{"warning unowned-wildcard ME-5d1c7a02-93be-4f1a spBv1.0/#"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := stockSite{bt.StartMosquitto(t, "log_type all"), t}
			c.build(s)
			o := startAudit(t, s.Address, "--log", s.Log, "--for", "4s", "--retained", "--policy", s.dayOld()).outcome()
			require.Equal(t, c.products, o.products())
			require.Equal(t, c.findings, o.findings())
			require.Equal(t, []string{"unknown-client"}, o.IncompleteChecks(), "no product is known for being one")
		})
	}
}

func TestAStockHomeHidesNoStranger(t *testing.T) {
	t.Parallel()
	s := stockSite{bt.StartMosquitto(t, "log_type all"), t}
	s.home()
	s.join(bt.Login{ID: "mqtt-explorer-9c1d22ab"}, 0, "#", "$SYS/#")
	s.join(bt.Login{ID: "mqttjs_0badc0de"}, 0, "zigbee2mqtt/#")
	s.join(bt.Login{ID: "DVES_FFFFFF"}, 0, "cmnd/DVES_FFFFFF_fb/#", "cmnd/tasmotas/#", "#")
	o := startAudit(t, s.Address, "--log", s.Log, "--for", "3s", "--policy", s.dayOld()).outcome()
	require.ElementsMatch(t, []string{
		"error broad-filter mqtt-explorer-9c1d22ab #", "error broad-filter mqttjs_0badc0de zigbee2mqtt/#", "error broad-filter DVES_FFFFFF #",
	}, o.serious())
	require.Contains(t, o.findingOf(t, "broad-filter", "mqtt-explorer-9c1d22ab").Message, "MQTT Explorer")
	require.Equal(t, 3, o.Count(model.Error))
}

func TestABranchIsVacantOnlyIfTheAuditorWouldHaveSeenIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mayRead string
		want    []string
	}{
		"all":                    {"# $SYS/#", []string{"site/#"}},
		"not the site":           {"heartbeat $SYS/#", []string{"dsmr/#", "site/#"}},
		"nor the broker's count": {"heartbeat", []string{"dsmr/#", "site/#"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			acl := "topic read " + strings.ReplaceAll(c.mayRead, " ", "\ntopic read ") + "\nuser plant\ntopic readwrite #\n"
			s := stockSite{bt.StartMosquitto(t, bt.LogSubscribes, "acl_file "+bt.WriteFile(t, "acl", acl)), t}
			s.join(bt.Login{ID: "laptop", User: "plant"}, 0, "site/#")
			s.join(bt.Login{ID: "meter", User: "plant"}, 0, "dsmr/#")
			s.join(bt.Login{ID: "gw", User: "plant"}, 0).Repeat(0, "heartbeat", "site/a/t")
			var broad []string
			for _, f := range startAudit(t, s.Address, "--log", s.Log, "--for", "8s").outcome().Findings {
				if f.Rule == "broad-filter" {
					broad = append(broad, f.Filter)
				}
			}
			require.ElementsMatch(t, c.want, broad)
		})
	}
}
