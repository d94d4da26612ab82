package mosquitto_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	rt "mqttaudit/internal/testkit/readertest"
)

func TestDebugLinesNamePublishers(t *testing.T) {
	s := rt.ReplayText(t,
		"1700000000: "+connectLaptop,
		"1700000001: Received PUBLISH from laptop (d0, q0, r0, m0, 'old/x', ... (2 bytes))",
		"1700000002: "+connectLaptop,
		"1700000002: Sending CONNACK to laptop (0, 0)",
		"1700000003: Received PUBLISH from gw (d0, q0, r0, m0, 'site/a/t1', ... (2 bytes))",
		"1700000003: Received PUBLISH from gw (d0, q0, r0, m0, 'site/a/t2', ... (2 bytes))",
		"1700000003: Received PUBLISH from gw (d0, q1, r0, m1, 'site/alarm', ... (2 bytes))",
		"1700000003: Denied PUBLISH from gw (d0, q0, r0, m0, 'secret', ... (2 bytes))",
	)
	require.Equal(t, []model.Published{{Branch: "site/a/+", Messages: 2}, {Branch: "site/alarm", QoS: 1, Messages: 1}}, s.Client("gw").Publishes)
	require.Empty(t, s.Client("laptop").Publishes, "that was an earlier connection")
}
