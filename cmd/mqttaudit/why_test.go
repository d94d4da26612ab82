package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

type answer struct {
	verdict           model.Verdict
	cause, suggestion string
}

func startWhy(t *testing.T, args ...string) *process {
	return start(t, append([]string{"why", "--format", "json", "--for", "3s"}, args...)...)
}

func (p *process) requireAnswer(want answer) *model.Diagnosis {
	p.t.Helper()
	d, code := decode[*model.Diagnosis](p)
	got := answer{verdict: d.Verdict}
	if len(d.Causes) > 0 {
		got.cause = d.Causes[0].Code
	}
	if len(d.Suggestions) > 0 {
		got.suggestion = d.Suggestions[0]
	}
	require.Equal(p.t, want, got, "%v\n%s", p.cmd.Args, &p.stdout)
	require.Equal(p.t, map[model.Verdict]int{model.Silent: 1, model.Refused: 1, model.Invalid: 1, model.Unseen: 3}[d.Verdict], code)
	return d
}

func TestWhyCorrectsTheFilter(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	gw := bt.Connect(t, m.Address, "gw").Repeat(0, "dev/AB12/report", "home/kitchen/temperature", "flat/kitchen/sensor1/temperature", "acme/berlin/pump3/status",
		"test/topic", "cell/1", "cell/2", "el/rf", "gw/l1/pump ", "site/a/telemetry/t", "jobs", "a/1", "b/1", "mill/one/rpm", "mill/two/drive/rpm")
	gw.Retain("door/front", "shut")
	gw.Retain("config/Pump/limit", "5")
	running := map[*process]answer{}
	for filter, want := range map[string]answer{
		"dev/ab12/report":     {model.Silent, "case", "dev/AB12/report"},
		"home/+/Temperature":  {model.Silent, "case", "home/+/temperature"},
		"flat/+/temperature":  {model.Silent, "missing-level", "flat/+/+/temperature"},
		"acme/+/+/+/status":   {model.Silent, "extra-level", "acme/+/+/status"},
		"/test/topic":         {model.Silent, "empty-level", "test/topic"},
		"cell/1/":             {model.Silent, "empty-level", "cell/1"},
		"el":                  {model.Silent, "traffic-below", "el/#"},
		"gw/l1/pump":          {model.Silent, "characters", "gw/l1/pump "},
		"site/a/telemtry/#":   {model.Silent, "misspelling", "site/a/telemetry/#"},
		"cell/*":              {model.Silent, "foreign-wildcard", "cell/+"},
		"/workers/jobs":       {model.Silent, "shell-expansion", "jobs"},
		"/broker/uptime":      {model.Silent, "shell-expansion", "$SYS/broker/uptime"},
		"+/broker/uptime":     {model.Silent, "dollar-topic", "$SYS/broker/uptime"},
		"a/1,b/1":             {model.Silent, "list", "a/1"},
		"config/pump/limit":   {model.Silent, "case", "config/Pump/limit"},
		"$share/g/Cell/#":     {model.Silent, "case", "$share/g/cell/#"},
		"door/front":          {model.Silent, "retained-only", ""},
		"warehouse/+/weight":  {model.Silent, "no-match", ""},
		"home/#/temperature":  {model.Invalid, "invalid-filter", "home/+/temperature"},
		"site/line1#":         {model.Invalid, "invalid-filter", "site/line1/#"},
		"home/kit+/t":         {model.Invalid, "invalid-filter", "home/+/t"},
		"'Site/#'":            {model.Invalid, "invalid-filter", "site/#"},
		"mill/+/rpm":          {model.Receives, "partial-match", ""},
		"home/+/temperature":  {model.Receives, "", ""},
		"$share/workers/jobs": {model.Receives, "", ""},
	} {
		running[startWhy(t, m.Address, filter, "--protocol", []string{"5", "3.1.1"}[len(filter)%2])] = want
	}
	for p, want := range running {
		d := p.requireAnswer(want)
		switch want.cause {
		case "no-match":
			require.NotEmpty(t, d.Branches)
		case "partial-match":
			require.Contains(t, d.Causes[0].Detail, "mill/two/drive/rpm")
		case "traffic-below":
			require.InDelta(t, 20, d.Matches[0].Rate, 8)
		}
	}
	log, err := os.ReadFile(m.Log)
	require.NoError(t, err)
	require.NotRegexp(t, `\$share|Invalid subscription|malformed`, string(log))
}

func TestWhyFindsAccessFaults(t *testing.T) {
	t.Parallel()
	strict := bt.StartMosquitto(t, bt.DynamicSecurity(t, "ok/#"))
	quiet := bt.StartMosquitto(t)
	acl := bt.StartMosquitto(t, "acl_file "+bt.WriteFile(t, "acl", "user hmi\ntopic read site/a/+/event/#\ntopic read $SYS/#\nuser admin\ntopic readwrite #\n"))
	bt.ConnectAs(t, acl.Address, bt.Login{ID: "gw", User: "admin"}).Repeat(0, "site/a/l1/event/x", "site/a/l1/alarm/x")
	ticks := bt.ConnectAs(t, acl.Address, bt.Login{ID: "ticks", User: "hmi"}).Subscribe("$SYS/broker/publish/messages/received", 0x20)
	bt.Until(t, "a tick", func() bool { n, _, _ := ticks.Received(); return n > 0 })

	for p, want := range map[*process]answer{
		startWhy(t, strict.Address, "#"):                                                         {model.Refused, "not-authorized", ""},
		startWhy(t, strict.Address, "#", "--protocol", "3.1.1"):                                  {model.Refused, "not-authorized", ""},
		startWhy(t, quiet.Address, "site/#"):                                                     {model.Silent, "no-traffic", ""},
		startWhy(t, quiet.Address, "site/#", "-u", "admin", "--compare", acl.Address):            {model.Silent, "other-broker", ""},
		startWhy(t, acl.Address, "site/a/+/alarm/#", "-u", "hmi", "--for", "5s"):                 {model.Silent, "acl-silent", ""},
		startWhy(t, acl.Address, "site/a/+/alarm/#", "-u", "hmi", "--compare-username", "admin"): {model.Silent, "acl-silent", ""},
	} {
		p.requireAnswer(want)
	}
}

func TestWhyForAnotherClient(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all", "max_queued_messages 5", bt.DynamicSecurity(t, "site/#", "$SYS/#", "$share/g/#"))
	connect := func(id string) *bt.Client { return bt.Connect(t, m.Address, id) }
	connect("forgetful").Subscribe("site/#", 0).Close()
	connect("forgetful")
	bt.ConnectAs(t, m.Address, bt.Login{ID: "stale", Persistent: true, V311: true}).Subscribe("site/A/#", 0).Close()
	bt.ConnectAs(t, m.Address, bt.Login{ID: "stale", Persistent: true, V311: true})
	connect("refused").Try("secret/#", 0)
	for range 5 {
		connect("twin").Subscribe("site/#", 0)
	}
	connect("once")
	connect("once").Subscribe("site/#", 0)
	bt.ConnectAs(t, m.Address, bt.Login{ID: "rival", Persistent: true, V311: true}).Subscribe("$share/g/site/#", 0).Close()
	connect("member").Subscribe("$share/g/site/#", 0)
	bt.ConnectAs(t, m.Address, bt.Login{ID: "slow", Stalled: true}).Subscribe("site/#", 1)
	connect("gw").Repeat(1, "site/a/t")
	m.AwaitLog(t, "being dropped for client slow", 1)

	running := map[*process]answer{startWhy(t, m.Address, "--client", "member"): {model.Unseen, "unseen", ""}}
	for id, want := range map[string]answer{
		"forgetful": {model.Silent, "no-subscription", ""}, "stale": {model.Silent, "case", "site/a/#"},
		"refused": {model.Refused, "not-authorized", ""}, "twin": {model.Silent, "client-id-conflict", ""}, "once": {model.Receives, "", ""},
		"member": {model.Silent, "shared-group", ""}, "slow": {model.Silent, "unacknowledged", ""},
	} {
		running[startWhy(t, m.Address, "--client", id, "--log", m.Log)] = want
	}
	for p, want := range running {
		p.requireAnswer(want)
	}
}

func TestWhyAndPayloadInTheUI(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	bt.Connect(t, m.Address, "gw").Repeat(0, "site/a")
	s := openScreen(t, "watch", m.Address)
	s.await("Topics (1)")
	s.tmux("send-keys", "w", "Site/#", "Enter")
	s.await("differs only in case", "'site/#'")
	s.tmux("send-keys", "4")
	s.await("v view")
	s.tmux("send-keys", "v")
	s.await("site/a · 4 bytes", "21.5")
}

func TestWhyGoesByWhatAClientIsDelivered(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, "log_type all", "acl_file "+bt.WriteFile(t, "acl", "user hmi\ntopic read cfg/#\nuser admin\ntopic readwrite #\ntopic read $SYS/#\n"))
	gw := bt.ConnectAs(t, m.Address, bt.Login{ID: "gw", User: "admin"}).Repeat(0, "site/alarm")
	gw.Retain("cfg/mode", "auto")
	gw.Sync()
	running := map[*process]answer{startWhy(t, m.Address, "-u", "admin", "$queue/site/#"): {model.Silent, "unsupported", "$share/group/site/#"}}
	for filter, want := range map[string]answer{
		"site/#": {model.Silent, "acl-silent", ""}, "cfg/mode": {model.Silent, "retained-only", ""}, "cfg/Mode": {model.Silent, "case", "cfg/mode"},
		"$SYS/broker/Uptime": {model.Silent, "case", "$SYS/broker/uptime"},
	} {
		bt.ConnectAs(t, m.Address, bt.Login{ID: "for " + filter, User: "hmi"}).Subscribe(filter, 0)
		running[startWhy(t, m.Address, "-u", "admin", "--client", "for "+filter, "--log", m.Log, "--for", "6s")] = want
	}
	for p, want := range running {
		p.requireAnswer(want)
	}
	d := startWhy(t, m.Address, "-u", "admin", "cfg/mode").requireAnswer(answer{model.Silent, "retained-only", ""})
	require.Contains(t, d.Causes[0].Detail, "gets 1 retained message,")
}
