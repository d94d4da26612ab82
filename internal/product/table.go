package product

// TelegrafOutputID is the default ID of the half of Telegraf that only publishes.
const TelegrafOutputID = "Telegraf-Output-*"

// table has each product as it comes out of the box; docs/products.md gives the sources. The first that fits wins.
var table = []Product{
	// These hold what their users type, so only their IDs tell, and nothing is their own.
	{Name: "Node-RED", ID: "nodered*", Signs: byID},
	{Name: "Telegraf", ID: "Telegraf-Consumer-*", Signs: byID},
	{Name: "Telegraf", ID: TelegrafOutputID, Signs: byID},
	{Name: "MQTTX", ID: "mqttx_*", Signs: byID, Explorer: true},
	{Name: "MQTT Explorer", ID: "mqtt-explorer-*", Signs: byID, Explorer: true},
	{Name: "tedge mqtt sub", ID: "tedge-sub-*", Signs: byID, Explorer: true},
	{
		Name: "Home Assistant", RandomID: 22, PerEntity: true,
		Signs: []Sign{{Holds: []string{"homeassistant/?/+/config", "homeassistant/?/+/+/config"}}},
		// Besides its own discovery, it waits for that of each integration, installed or not.
		Own: []string{
			"homeassistant/#", "tasmota/discovery/#", "esphome/discover/#", "dsmr/#", "drop_connect/discovery/#",
			"fully/deviceInfo/+", "inels/status/#", "pglab/discovery/#", "cloudapp/QBUSMQTTGW/+/state",
		},
		Names:       []string{"homeassistant/#"},
		KeepsStates: true,
	},
	{
		Name: "zigbee2mqtt", ID: "mqttjs_*",
		// Its branch alone is also what a laptop would hold.
		Signs: []Sign{
			{Holds: []string{"zigbee2mqtt/#", "homeassistant/status"}},
			{Holds: []string{"zigbee2mqtt/#"}, Publishes: "zigbee2mqtt/+"},
			{Holds: []string{"zigbee2mqtt/#"}, Publishes: "zigbee2mqtt/bridge/state"},
			{Holds: []string{"zigbee2mqtt/+"}, Publishes: "zigbee2mqtt/+"}, // as it is inferred
		},
		// It reads its retained discovery messages back for five seconds when it starts.
		Own:         []string{"zigbee2mqtt/#", "homeassistant/#"},
		Names:       []string{"zigbee2mqtt/#", "homeassistant/#"},
		KeepsStates: true,
	},
	{
		Name: "Tasmota", ID: "DVES_*",
		Signs: []Sign{{Holds: []string{"cmnd/%c_fb/#"}}}, // the fallback topic, which no setting changes
		// Its topic and its group topics, in either order of FullTopic.
		Own:   []string{"cmnd/*/#", "*/cmnd/#"},
		Names: []string{"tasmota/discovery/#"},
	},
	{
		Name: "thin-edge.io", ID: "tedge-*",
		Signs: []Sign{
			{ID: true, Holds: []string{"te/?/?/?/?/cmd/?/?"}},
			{Holds: []string{"te/device/*/service/*/cmd/health/check"}},
			{Holds: []string{"c8y/s/us/#", "c8y/s/uc/#", "c8y/inventory/managedObjects/update/#"}}, // its bridge, Mosquitto's or its own
		},
		Own:         []string{"te/#", "tedge/#", "c8y/#", "az/#", "aws/#", "collectd/#"},
		Names:       []string{"te/+/+/+/+/#", "c8y/#"}, // te/device/main///m/ is as it should be
		KeepsStates: true,
		Retains:     "te/+/+/+/+/cmd/#", // what a device can do, and the state of each command
	},
	{
		Name:  "Sparkplug node",
		Signs: []Sign{{Holds: []string{"spBv1.0/*/NCMD/*"}}, {Holds: []string{"spBv1.0/*/NCMD/*/#"}}},
		Own:   []string{"spBv1.0/*/NCMD/*/#", "spBv1.0/*/DCMD/*/#", "spBv1.0/STATE/*", "STATE/*"},
	},
	{
		Name: "Sparkplug host",
		Signs: []Sign{
			{Holds: []string{"spBv1.0/STATE/*", "spBv1.0/#"}}, {Holds: []string{"spBv1.0/STATE/*", "spBv1.0/*/#"}},
			{Holds: []string{"STATE/*", "spBv1.0/#"}}, {Holds: []string{"STATE/*", "spBv1.0/*/#"}}, // before version 3
			{Holds: []string{"spBv1.0/#"}, Publishes: "spBv1.0/STATE/+"},
		},
		Own:        []string{"spBv1.0/#", "STATE/*"},
		NeedsOwner: true,
	},
	{Name: "MQTT Explorer", ID: "mqtt-explorer-*", Signs: []Sign{{Holds: []string{"#", "$SYS/#"}}}, Explorer: true},
}

var byID = []Sign{{ID: true}}
