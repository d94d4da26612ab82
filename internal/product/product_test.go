package product

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"

	"mqttaudit/internal/topic"
)

func TestOf(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ want, id, holds, publishes string }{
		{"Home Assistant", "ha", "homeassistant/+/+/config homeassistant/+/+/+/config", ""},
		{"Home Assistant", "ha", "homeassistant/light/+/config homeassistant/light/+/+/config", ""},
		{"", "3Vq8hZ0aLk2mN5pR7sT9uW", "homeassistant/#", ""},
		{"zigbee2mqtt", "z", "zigbee2mqtt/# homeassistant/status", ""},
		{"zigbee2mqtt", "z", "zigbee2mqtt/#", "zigbee2mqtt/+/#"},
		{"zigbee2mqtt", "z", "zigbee2mqtt/#", "zigbee2mqtt/bridge/state"},
		{"", "mqttjs_0badc0de", "zigbee2mqtt/#", ""},
		{"", "laptop", "zigbee2mqtt/#", "zigbee2mqtt/+/+"}, // it sent a set and a get
		{"Node-RED", "nodered0a1b2c3d4e5f6a7b", "zigbee2mqtt/# homeassistant/status", ""},
		{"Tasmota", "plug", "cmnd/plug_fb/#", ""},
		{"", "DVES_A1B2C3", "cmnd/DVES_000000_fb/#", ""},
		{"thin-edge.io", "tedge-mapper-c8y", "te/+/+/+/+/cmd/+/+", ""},
		{"", "tedge-mapper-c8y", "te/#", ""},
		{"tedge mqtt sub", "tedge-sub-9299", "te/+/+/+/+/cmd/+/+", ""},
		{"Sparkplug node", "n", "spBv1.0/G/NCMD/N", ""},
		{"", "n", "spBv1.0/+/NCMD/+", ""},
		{"Sparkplug host", "h", "spBv1.0/# spBv1.0/STATE/scada", ""},
		{"", "h", "spBv1.0/#", "spBv1.0/G/NCMD/N"},
		{"MQTT Explorer", "x", "# $SYS/#", ""},
		{"MQTTX", "mqttx_0a1b2c3d", "# $SYS/#", ""},
	} {
		var name string
		if p := Of(Client{c.id, strings.Fields(c.holds), strings.Fields(c.publishes)}); p != nil {
			name = p.Name
		}
		require.Equal(t, c.want, name, c)
	}
}

func TestOwns(t *testing.T) {
	t.Parallel()
	tasmota, node := Named("Tasmota"), Named("Sparkplug node")
	require.True(t, tasmota.Owns("cmnd/tasmotas/#") && tasmota.Owns("plug/cmnd/#") && node.Owns("spBv1.0/G/DCMD/N/+"))
	require.False(t, tasmota.Owns("cmnd/#") || tasmota.Owns("cmnd/+/#") || tasmota.Owns("+/cmnd/#") || node.Owns("spBv1.0/G/DCMD/#"))
}

func TestNoProductOwnsAnothersSite(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		filter := rapid.StringMatching(`((site|\+|\*|cmnd|te|spBv1\.0|a)/){0,4}(#|\+)`).Draw(t, "filter")
		for _, p := range table {
			require.False(t, p.Owns(filter) && topic.Overlap(filter, "site/a/#"), p.Name)
		}
	})
}

func TestEachProductIsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/products.md")
	require.NoError(t, err)
	for _, p := range table {
		require.Contains(t, string(page), p.Name)
		for _, own := range p.Own {
			require.Contains(t, string(page), "`"+own+"`")
		}
	}
}
