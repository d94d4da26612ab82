package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

// join connects with MQTT 3.1.1, which all of these brokers speak.
func join(t *testing.T, b *bt.Broker, id, user string, persistent bool) *bt.Client {
	return bt.ConnectAs(t, b.Address, bt.Login{ID: id, User: user, Password: bt.Password, V311: true, Persistent: persistent})
}

func asUser(user, url string) string {
	return strings.Replace(url, "://", "://"+user+":"+bt.Password+"@", 1)
}

// oldScene makes subscriptions before any auditor is there.
func oldScene(t *testing.T, b *bt.Broker) {
	join(t, b, "eng-laptop-7", "app", false).Subscribe("site/#", 0)
	join(t, b, "historian", "app", true).Subscribe("site/a/+/telemetry/#", 1)
	join(t, b, "gateway-01", "app", false).Repeat(1, "site/a/press/telemetry/t")
	require.False(t, join(t, b, "denied-hmi", "limited", false).Try("secret/#", 1).Granted())
}

func (o outcome) gaps(kind model.GapKind) (text string) {
	for _, g := range o.Coverage.Gaps {
		if g.Kind == kind {
			text += g.String() + "\n"
		}
	}
	return text
}

func TestNATS(t *testing.T) {
	t.Parallel()
	b := bt.StartNATS(t)
	oldScene(t, b)
	bt.Until(t, "the historian's deliveries", func() bool { return *startAudit(t, "--api", b.API).outcome().Client("historian").Received > 0 })

	t.Run("another broker's API", func(t *testing.T) {
		other := bt.StartNATS(t)
		o := startAudit(t, asUser("app", "mqtt://"+b.Address), "-t", "site/#", "--api", other.API, "--for", "1s").outcome()
		require.Equal(t, 3, o.code)
		require.Contains(t, o.gaps(model.GapPartial), "lacks the auditor's own")
	})
	t.Run("offline sessions", func(t *testing.T) {
		join(t, b, "qos0-only", "app", true).Subscribe("site/#", 0).Close()
		require.Contains(t, startAudit(t, "--api", b.API).outcome().gaps(model.GapPartial), "offline sessions (1 here)")
		join(t, b, "old-dashboard", "app", true).Subscribe("site/#", 1).Close()
		o := startAudit(t, "--api", b.API).outcome()
		require.Contains(t, o.held(), "old-dashboard site/# 1")
		require.Len(t, o.held(), 3)
		require.True(t, o.Client("old-dashboard").Offline())
	})
}

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	b := bt.StartRabbitMQ(t)
	require.Empty(t, startAudit(t, "--api", asUser("auditor", b.API)).outcome().Coverage.Gaps)
	oldScene(t, b)
	join(t, b, "old-dashboard", "app", true).Subscribe("site/#", 1).Close()
	bt.Until(t, "the API's statistics", func() bool {
		o := startAudit(t, "--api", asUser("auditor", b.API)).outcome()
		return o.Client("gateway-01") != nil && o.Client("old-dashboard").Offline()
	})

	// RabbitMQ hangs up after each refusal, and the probe must still measure the rest.
	o := startAudit(t, asUser("limited", "mqtt://"+b.Address), "-t", "secret/#", "-t", "site/#", "--api", asUser("auditor", b.API), "--log", b.Log, "--for", "3s").outcome()
	require.Equal(t, "rabbitmq 5", o.Broker.Product+" "+o.Broker.Protocol)
	require.Contains(t, o.findings(), "warning suback-rejected denied-hmi secret/#")
	require.Equal(t, []string{"site/#"}, o.Measured())
	require.NotZero(t, o.Totals.Messages)
	require.True(t, o.Coverage.Subscriptions.Complete, o.Coverage.Gaps)
	require.Regexp(t, `^127\.0\.0\.1:\d+$`, o.Client("historian").Address)

	for user, mend := range map[string]string{"untagged": "set_user_tags", "outsider": "set_permissions"} {
		o := startAudit(t, "--api", asUser(user, b.API)).outcome()
		require.False(t, o.Coverage.Subscriptions.Complete, user)
		require.Contains(t, o.gaps(model.GapPartial), mend)
	}
	p := startAudit(t, "--api", asUser("nobody", b.API))
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "credentials are wrong")
	require.NotContains(t, p.stderr.String(), bt.Password)
}

func TestAedes(t *testing.T) {
	t.Parallel()
	b := bt.StartAedes(t)
	oldScene(t, b)
	o := startAudit(t, b.Address, "-t", "site/#", "--for", "1s").outcome()
	require.Equal(t, "aedes 3.1.1", o.Broker.Product+" "+o.Broker.Protocol)
	require.Equal(t, 3, o.code, "what was there before is out of sight, so it is no all-clear")
	require.NotZero(t, o.Totals.Messages)

	watcher := join(t, b, "watcher", "app", false).Subscribe("$SYS/+/new/subscribes", 0)
	p := startAudit(t, b.Address, "-t", "site/#", "--for", "3s")
	bt.Until(t, "the auditor's subscribes", func() bool {
		n, _, _ := watcher.Received()
		return n >= 3 // the watcher's own, $SYS/# and site/#
	})
	join(t, b, "dash", "app", false).Subscribe("site/#", 0)
	join(t, b, "stored", "app", true).Subscribe("site/a/#", 1).Close()
	join(t, b, "passer-by", "app", false).Subscribe("site/#", 1).Close()
	join(t, b, "hmi", "limited", false).Try("secret/#", 1)
	o = p.outcome()
	require.ElementsMatch(t, []string{"dash site/# 0", "stored site/a/# 1"}, o.held())
	require.Contains(t, o.findings(), "error suback-rejected hmi secret/#")
	require.Nil(t, o.Client("passer-by"))
}
