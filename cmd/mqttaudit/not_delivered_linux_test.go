package main

import (
	"crypto/tls"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

const (
	shortACL = `user plant
topic readwrite site/#
topic read $SYS/#
user historian
topic read site/+/telemtry/#
user hmi
topic read site/a/state
user laptop
topic read site/a/#
user viewer
topic read site/bb/#
topic deny site/bb/state
`
	shortLogins = "plant:secret\nhistorian:secret\nhmi:secret\nlaptop:secret\nviewer:secret\n"
	shortPolicy = `clients: [{id: historian-1, role: historian}, {id: "*", role: other}]`
	noLocal     = 4
)

// connectShortSite has clients that are sent too little, and others that only look so.
func connectShortSite(t *testing.T, address string, secure *tls.Config) {
	connect := func(user string, l bt.Login) *bt.Client {
		l.User, l.Password, l.TLS = user, "secret", secure
		return bt.ConnectAs(t, address, l)
	}
	connect("historian", bt.Login{ID: "historian-1", Persistent: true}).Subscribe("site/+/telemetry/#", 1)
	connect("hmi", bt.Login{ID: "hmi-1"}).Subscribe("site/a/state", 0).Subscribe("site/bb/state", 0)
	connect("laptop", bt.Login{ID: "laptop", V311: true}).Subscribe("site/#", 0)
	connect("viewer", bt.Login{ID: "viewer"}).Subscribe("site/bb/#", 0)
	connect("plant", bt.Login{ID: "stuck", V311: true, Stalled: true}).Subscribe("site/a/state", 1).Subscribe("site/bb/telemetry/flow", 1)

	connect("plant", bt.Login{ID: "overlap", V311: true}).Subscribe("site/a/+", 1).Subscribe("site/+/state", 1)
	connect("plant", bt.Login{ID: "overlap-5"}).Subscribe("site/a/+", 1).Subscribe("site/+/state", 1)
	connect("plant", bt.Login{ID: "alarms"}).Subscribe("site/+/alarms/#", 1)
	connect("plant", bt.Login{ID: "away", Persistent: true, V311: true}).Subscribe("site/a/state", 0).Close()
	for i := range 3 {
		connect("plant", bt.Login{ID: fmt.Sprint("worker-", i)}).Subscribe("$share/g/site/a/telemetry/#", 1)
	}
	connect("plant", bt.Login{ID: "gw-1"}).Repeat(1, "site/a/telemetry/t", "site/a/state")
	connect("plant", bt.Login{ID: "gw-2"}).Subscribe("site/bb/+", noLocal).Repeat(0, "site/bb/state", "site/bb/diagnostics")
	connect("plant", bt.Login{ID: "gw-3"}).Repeat(1, "site/bb/telemetry/flow")
}

func (o outcome) subscription(t *testing.T, client, filter string) *model.Subscription {
	for i, sub := range o.Subscriptions {
		if sub.Client == client && sub.Filter == filter {
			return &o.Subscriptions[i]
		}
	}
	require.FailNow(t, "no such subscription", "%s %s", client, filter)
	return nil
}

func requireShortSite(t *testing.T, o outcome) {
	lacks := map[string]model.ShortfallCause{}
	for _, sub := range o.Subscriptions {
		if short := sub.Lacks(); short != nil {
			lacks[fmt.Sprint(sub.Client, " ", sub.Filter, " ", short.Whole)] = short.Cause
		}
	}
	require.Equal(t, map[string]model.ShortfallCause{
		"historian-1 site/+/telemetry/# true": model.Withheld, "hmi-1 site/bb/state true": model.Withheld,
		"laptop site/# false": model.Withheld, "viewer site/bb/# false": model.Withheld,
		"stuck site/a/state true": model.Unacknowledged, "stuck site/bb/telemetry/flow true": model.Unacknowledged,
	}, lacks)
	historian := o.subscription(t, "historian-1", "site/+/telemetry/#")
	require.Zero(t, *historian.DeliveredRate)
	require.Positive(t, *historian.Rate)
	require.Contains(t, historian.Lacks().Line, ":5: topic read site/+/telemtry/#")
	require.True(t, o.subscription(t, "hmi-1", "site/a/state").Delivery.Seen)
	require.False(t, o.subscription(t, "hmi-1", "site/bb/state").Delivery.Seen)
	require.Len(t, o.findings("not-delivered"), 5)
	require.Subset(t, o.findings("not-delivered"), []string{
		"error not-delivered historian-1 site/+/telemetry/#", "warning not-delivered hmi-1 site/bb/state", "info not-delivered viewer site/bb/#",
	})
	require.Empty(t, o.findings("messages-dropped"))
	require.NotContains(t, o.findingOf(t, "not-delivered", "laptop").Fix, "topic read")
}

func TestTooLittleArrivesInADebugLog(t *testing.T) {
	t.Parallel()
	acl := bt.WriteFile(t, "acl", shortACL)
	m := bt.StartMosquitto(t, "log_type all", "acl_file "+acl)
	connectShortSite(t, m.Address, nil)
	o := startAudit(t, m.Address, "-u", "plant", "--log", m.Log, "--acl", acl, "--for", "7s", "--policy", bt.WriteFile(t, "p.yaml", shortPolicy)).outcome()
	requireShortSite(t, o)
	require.Equal(t, 20, o.subscription(t, "stuck", "site/a/state").Lacks().InFlight)
	overlap := o.subscription(t, "overlap-5", "site/a/+")
	require.InEpsilon(t, *overlap.Rate, *overlap.DeliveredRate, 0.3)
}

func TestTooLittleArrivesOverTLS(t *testing.T) {
	t.Parallel()
	if !bt.Isolated(t) {
		return
	}
	site := startDebianSite(t, bt.LogSubscribes)
	require.NoError(t, os.WriteFile(debianInclude+"/acl", []byte(shortACL), 0o644))
	require.NoError(t, os.WriteFile(debianInclude+"/passwords", []byte(shortLogins), 0o644))
	bt.Do(t, "mosquitto_passwd", "-U", debianInclude+"/passwords")
	site.Signal(syscall.SIGHUP)
	bt.Until(t, "the reload", func() bool { return strings.Contains(readFile(t, debianLog), "Reloading config") })
	connectShortSite(t, debianAddress, &tls.Config{InsecureSkipVerify: true})
	o := discoverAs(t, nil, "-u", "plant", "--password-file", bt.WriteFile(t, "password", "secret"), "--for", "7s", "--policy", bt.WriteFile(t, "p.yaml", shortPolicy)).outcome()
	requireShortSite(t, o)

	var lines []string
	for _, m := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(o.findingOf(t, "not-delivered", "historian-1").Fix, -1) {
		lines = append(lines, m[1])
	}
	require.Equal(t, []string{"user historian", "topic read site/+/telemetry/#"}, lines)
}

func TestTooLittleArrivesInACapture(t *testing.T) {
	t.Parallel()
	if !bt.Isolated(t) {
		return
	}
	acl := bt.WriteFile(t, "acl", shortACL)
	m := bt.StartMosquitto(t, "acl_file "+acl)
	p := startAudit(t, m.Address, "-u", "plant", "--sniff", "lo", "--acl", acl, "--for", "9s", "--policy", bt.WriteFile(t, "p.yaml", shortPolicy))
	m.AwaitLog(t, " as "+model.IDPrefix, 2)
	connectShortSite(t, m.Address, nil)
	requireShortSite(t, p.outcome())
}

func TestMessagesThatTheBrokerDropsForOneClient(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	gateway := bt.Connect(t, s.Address, "gw-2")
	for i := range 1500 {
		gateway.RetainQoS1(fmt.Sprint("site/c/config/", i), "1")
	}
	gateway.Sync()
	bt.Connect(t, s.Address, "hmi-all").Subscribe("site/c/config/+", 1)
	bt.ConnectAs(t, s.Address, bt.Login{ID: "hmi-small", MaxPacketSize: 100}).Subscribe("site/c/image", 0).Subscribe("site/a/state", 0)
	p := s.begin("--log", s.Log)
	gateway.Publish("site/c/image", 0, make([]byte, 200))
	o := s.end(p)
	require.Equal(t, []string{"warning not-delivered hmi-small site/c/image"}, o.findings("not-delivered"))
	require.Equal(t, model.TooLarge, o.subscription(t, "hmi-small", "site/c/image").Lacks().Cause)
	require.Len(t, o.findings("messages-dropped"), 1)
	require.Contains(t, o.findingOf(t, "messages-dropped", "hmi-all").Evidence[0], "1,020 messages delivered")
	require.True(t, o.subscription(t, "hmi-all", "site/c/config/+").Delivery.Dropped)
}

func TestBytesShowAWithheldFilterWhereTheRulesCannotBeRead(t *testing.T) {
	t.Parallel()
	if !bt.Isolated(t) {
		return
	}
	acl := bt.WriteFile(t, "acl", shortACL)
	m := bt.StartMosquitto(t, bt.LogSubscribes, "acl_file "+acl)
	require.NoError(t, os.Remove(acl))
	bt.ConnectAs(t, m.Address, bt.Login{ID: "hmi-1", User: "hmi"}).Subscribe("site/a/state", 0).Subscribe("site/bb/state", 0)
	bt.ConnectAs(t, m.Address, bt.Login{ID: "hmi-2", User: "plant"}).Subscribe("site/a/state", 0).Subscribe("site/bb/state", 0)
	gateway := bt.ConnectAs(t, m.Address, bt.Login{ID: "gw-1", User: "plant"})
	go func() {
		for n := 0; t.Context().Err() == nil; n++ {
			gateway.Publish([]string{"site/a/state", "site/a/state", "site/bb/state"}[n%3], 0, make([]byte, 5+n*n%23))
			time.Sleep(70 * time.Millisecond)
		}
	}()
	o := discoverAs(t, nil, "-u", "plant", "--for", "8s").outcome()
	require.False(t, o.Coverage.Access.Complete)
	require.Equal(t, []string{"warning not-delivered hmi-1 site/bb/state"}, o.findings("not-delivered"))
	require.True(t, o.subscription(t, "hmi-1", "site/a/state").Delivery.Seen)
	require.True(t, o.subscription(t, "hmi-2", "site/bb/state").Delivery.Weighed)
}
