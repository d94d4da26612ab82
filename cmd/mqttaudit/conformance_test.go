package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/rates"
)

// candidate is a broker that is set up as docs/architecture.md says, and the evidence that it offers.
type candidate struct {
	address               string
	api, log, acl, config string
	// finds is the faults that all of its evidence must show, so that being incomplete is not enough.
	finds string
}

const conformanceACL = "user app\ntopic #\ntopic read $SYS/#\nuser limited\ntopic site/#\n"

var candidates = map[string]func(*testing.T) candidate{
	"mosquitto": func(t *testing.T) candidate {
		m := bt.StartMosquitto(t, bt.LogSubscribes, "acl_file "+bt.WriteFile(t, "acl", conformanceACL))
		return candidate{address: m.Address, log: m.Log, config: filepath.Join(m.Dir, "mosquitto.conf"), finds: "forgotten qos0 dropping withheld"}
	},
	"nats": func(t *testing.T) candidate {
		b := bt.StartNATS(t)
		return candidate{address: b.Address, api: b.API, log: b.Log, finds: "forgotten qos0 share refusal"}
	},
	"rabbitmq": func(t *testing.T) candidate {
		b := bt.StartRabbitMQ(t)
		return candidate{address: b.Address, api: asUser("auditor", b.API), log: b.Log, finds: "forgotten qos0 share refusal"}
	},
	"aedes": func(t *testing.T) candidate { return candidate{address: bt.StartAedes(t).Address} },
	"named": namedCandidate,
}

func namedCandidate(t *testing.T) candidate {
	env := func(name string) string { return os.Getenv("MQTTAUDIT_TEST_" + name) }
	if env("URL") == "" {
		t.Skip("set MQTTAUDIT_TEST_URL to run it; see docs/architecture.md")
	}
	if env("API") != "" {
		loopbackHost(t, env("API"))
	}
	return candidate{address: loopbackHost(t, env("URL")), api: env("API"), log: env("LOG"), acl: env("ACL"), config: env("CONFIG")}
}

// loopbackHost guards other machines: the scene publishes, and takes client IDs.
func loopbackHost(t *testing.T, address string) string {
	u, err := url.Parse(address)
	require.NoError(t, err)
	host, err := netip.ParseAddrPort(u.Host)
	require.True(t, err == nil && host.Addr().IsLoopback(), "%s is not like mqtt://127.0.0.1:1883", u.Redacted())
	return u.Host
}

// evidence gives the flags of each audit: with MQTT alone, with the log or the API, and with all that there is.
func (c candidate) evidence() map[string][]string {
	sets := map[string][]string{"MQTT": nil}
	var all []string
	for _, e := range [][2]string{{"log", c.log}, {"api", c.api}, {"acl", c.acl}, {"broker-config", c.config}} {
		if name, value := e[0], e[1]; value != "" {
			all = append(all, "--"+name+"="+value)
			if name == "log" || name == "api" {
				sets[name] = all[len(all)-1:]
			}
		}
	}
	if len(all) > 1 || len(all) == 1 && len(sets) == 1 {
		sets["all"] = all
	}
	return sets
}

func TestConformance(t *testing.T) {
	t.Parallel()
	period, err := time.ParseDuration(cmp.Or(os.Getenv("MQTTAUDIT_TEST_FOR"), "10s"))
	require.NoError(t, err)
	for name, start := range candidates {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conform(t, start(t), period)
		})
	}
}

func conform(t *testing.T, c candidate, period time.Duration) {
	s := setScene(t, c.address)
	common := []string{asUser("app", "mqtt://"+c.address), "--policy", bt.WriteFile(t, "policy.yaml", conformancePolicy), "--for", period.String()}
	audits, results := map[string]*process{}, map[string]outcome{}
	until := time.Now().Add(period)
	for name, flags := range c.evidence() {
		audits[name] = startAudit(t, slices.Concat(common, flags)...)
	}
	time.Sleep(period / 3)
	s.play(until)
	for name, p := range audits {
		results[name] = p.outcome()
		if dir := os.Getenv("MQTTAUDIT_TEST_RESULTS"); dir != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(t.Name())+"-"+name+".json"), p.stdout.Bytes(), 0o600))
		}
	}
	faults := s.faults()
	for _, name := range slices.Sorted(maps.Keys(results)) {
		o := results[name]
		var row []string
		for _, f := range faults {
			row = append(row, f.name+": "+o.verdictOn(f))
			if name == "all" && slices.Contains(strings.Fields(c.finds), f.name) {
				assert.Equal(t, "found", o.verdictOn(f), f.name)
			}
		}
		row = append(row, "count: "+o.verdictOnCount(s.countedAt))
		line := strings.Join(row, " | ")
		t.Logf("%s %s, %s | %s", cmp.Or(o.Broker.Product, "unknown"), o.Broker.Version, name, line)
		if strings.Contains(line, wrong) {
			t.Errorf("with %s, a check passed what it should have found", name)
		}
		assert.Empty(t, o.falseAlarms(faults), "false alarms with %s", name)
		listed := slices.DeleteFunc(o.held(), func(line string) bool { return strings.HasPrefix(line, model.IDPrefix) }) // the other audits
		assert.Subset(t, s.held, listed, "subscriptions with %s", name)
		if o.Coverage.Subscriptions.Complete {
			assert.Subset(t, listed, s.held, "complete subscriptions with %s", name)
		}
	}
}

const wrong = "WRONG"

func unnamed(f model.Finding) bool { return f.Client == "" || f.Client == model.ClientNotLogged }

func (o outcome) verdictOn(f sceneFault) string {
	if !f.real {
		return "not possible"
	}
	verdict := wrong
	if !o.check(f.rule).Complete {
		verdict = "incomplete"
	}
	for _, found := range o.Findings {
		explains := slices.ContainsFunc(found.Explains, func(c model.Consequence) bool { return c.Rule == f.rule && c.Client == f.client })
		switch {
		case explains, found.Rule == f.rule && found.Client == f.client:
			return "found"
		case found.Rule == f.rule && unnamed(found):
			verdict = "found, unnamed"
		}
	}
	return verdict
}

func (o outcome) verdictOnCount(sent time.Time) string {
	var counted uint64
	if i := slices.IndexFunc(o.Topics, func(t rates.Topic) bool { return t.Name == countedTopic }); i >= 0 {
		counted = o.Topics[i].Messages
	}
	listening := o.End.Add(-time.Duration(o.Totals.Seconds * float64(time.Second)))
	switch {
	case counted == countedMessages:
		return "found"
	case counted < countedMessages && (listening.After(sent) || !o.Coverage.Traffic.Complete):
		return "incomplete"
	}
	return fmt.Sprintf("%s (%d of %d)", wrong, counted, countedMessages)
}

// falseAlarms is the warnings and errors that no real fault accounts for.
func (o outcome) falseAlarms(faults []sceneFault) (lines []string) {
	for _, found := range o.Findings {
		accounts := func(f sceneFault) bool {
			named := found.Client == f.client || unnamed(found)
			return f.real && named && (found.Rule == f.rule || slices.Contains(f.follows, found.Rule))
		}
		// Its queue grows, also on a broker that never drops.
		backlogged := found.Client == "old-dashboard" && (found.Rule == "abandoned-session" || found.Rule == "messages-dropped")
		if found.Severity >= model.Warning && !backlogged && !slices.ContainsFunc(faults, accounts) {
			lines = append(lines, fmt.Sprintf("%s %s: %s", found.Severity, found.Rule, found.Message))
		}
	}
	return lines
}
