package demo

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

// Policy is the plant's policy file.
//
//go:embed policy.yaml
var Policy []byte

var subscribers = []struct {
	id, filter string
	qos        byte
}{
	{"historian-1", "site/a/line/+/telemetry/#", 0},
	{"eng-laptop-7", "site/#", 0},
	{"hmi-pack01", "site/a/line/pack01/telemetry/filler/+", 0},
	{"hmi-pack02", "site/a/line/pack02/telemetry/filler/+", 0},
	{"hmi-pack03", "site/a/line/pack03/telemetry/filler/+", 0},
	{"alarm-service", "site/a/line/+/alarm/#", 1},
	{"dash-oee", "site/a/kpi/+/oee", 0},
	{"dash-lobby", "site/a/KPI/#", 0},
}

var (
	lines    = []string{"pack01", "pack02", "pack03", "pack04"}
	machines = []string{"filler", "capper", "labeller", "palletiser", "conveyor"}
	tags     = []string{"speed", "temperature", "pressure", "vibration", "current", "count"}
)

func startPlant(ctx context.Context, address string) error {
	for _, s := range subscribers {
		var sessionSeconds uint32
		if s.id == "historian-1" {
			sessionSeconds = 24 * 3600
		}
		c, err := connect(ctx, address, s.id, sessionSeconds)
		if err != nil {
			return err
		}
		// Like many real clients, these never look at the SUBACK.
		_, _ = c.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: s.filter, QoS: s.qos}}})
	}
	for n, line := range lines {
		c, err := connect(ctx, address, "gateway-"+line, 0)
		if err != nil {
			return err
		}
		g := &gateway{client: c, line: line, phase: float64(n)}
		go repeat(ctx, 200*time.Millisecond, func() { g.step(ctx) })
	}
	return nil
}

func connect(ctx context.Context, address, id string, sessionSeconds uint32) (*paho.Client, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn)})
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err = c.Connect(ctx, &paho.Connect{
		ClientID: id, CleanStart: sessionSeconds == 0, KeepAlive: 60,
		Properties: &paho.ConnectProperties{SessionExpiryInterval: &sessionSeconds},
	})
	return c, err
}

// gateway publishes one line's values, at QoS 0: the embedded broker can stall at QoS 1.
type gateway struct {
	client *paho.Client
	line   string
	phase  float64
	steps  int
}

func (g *gateway) step(ctx context.Context) {
	g.steps++
	pace := math.Sin(float64(g.steps)/30 + 2*g.phase)
	publish := func(format string, args ...any) {
		payload := fmt.Appendf(nil, `{"ts":%d,"value":%.2f,"quality":"good"}`, time.Now().UnixMilli(), 50+20*pace)
		_, _ = g.client.Publish(ctx, &paho.Publish{Topic: fmt.Sprintf(format, args...), Payload: payload})
	}
	for m, machine := range machines {
		for t, tag := range tags {
			// Vibration is reported on change, so its rate follows the line's pace.
			if (g.steps+m+t)%5 == 0 || tag == "vibration" && float64(g.steps%5) < 2.5*(1+pace) {
				publish("site/a/line/%s/telemetry/%s/%s", g.line, machine, tag)
			}
		}
		if (g.steps+m)%2 == 0 {
			publish("site/a/line/%s/debug/%s", g.line, machine)
		}
	}
	if g.steps%10 == 1 {
		publish("site/a/kpi/%s/oee", g.line)
	}
	if g.steps%50 == 2 {
		publish("site/a/line/%s/alarm/jam", g.line)
	}
}
