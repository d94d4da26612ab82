package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/audit"
	bt "mqttaudit/internal/brokertest"
)

type answer struct {
	verdict           audit.Verdict
	cause, suggestion string
}

func startWhy(t *testing.T, args ...string) *process {
	return start(t, append([]string{"why", "--format", "json", "--for", "3s"}, args...)...)
}

func (p *process) requireAnswer(want answer) *audit.Diagnosis {
	p.t.Helper()
	d, code := decode[*audit.Diagnosis](p)
	got := answer{verdict: d.Verdict}
	if len(d.Causes) > 0 {
		got.cause = d.Causes[0].Code
	}
	if len(d.Suggestions) > 0 {
		got.suggestion = d.Suggestions[0]
	}
	require.Equal(p.t, want, got, "%v\n%s", p.cmd.Args, &p.stdout)
	require.Equal(p.t, map[audit.Verdict]int{audit.Silent: 1, audit.Refused: 1, audit.Invalid: 1, audit.Unseen: 3}[d.Verdict], code)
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
		"dev/ab12/report":     {audit.Silent, "case", "dev/AB12/report"},
		"home/+/Temperature":  {audit.Silent, "case", "home/+/temperature"},
		"flat/+/temperature":  {audit.Silent, "missing-level", "flat/+/+/temperature"},
		"acme/+/+/+/status":   {audit.Silent, "extra-level", "acme/+/+/status"},
		"/test/topic":         {audit.Silent, "empty-level", "test/topic"},
		"cell/1/":             {audit.Silent, "empty-level", "cell/1"},
		"el":                  {audit.Silent, "traffic-below", "el/#"},
		"gw/l1/pump":          {audit.Silent, "characters", "gw/l1/pump "},
		"site/a/telemtry/#":   {audit.Silent, "misspelling", "site/a/telemetry/#"},
		"cell/*":              {audit.Silent, "foreign-wildcard", "cell/+"},
		"/workers/jobs":       {audit.Silent, "shell-expansion", "jobs"},
		"/broker/uptime":      {audit.Silent, "shell-expansion", "$SYS/broker/uptime"},
		"+/broker/uptime":     {audit.Silent, "dollar-topic", "$SYS/broker/uptime"},
		"a/1,b/1":             {audit.Silent, "list", "a/1"},
		"config/pump/limit":   {audit.Silent, "case", "config/Pump/limit"},
		"$share/g/Cell/#":     {audit.Silent, "case", "$share/g/cell/#"},
		"door/front":          {audit.Silent, "retained-only", ""},
		"warehouse/+/weight":  {audit.Silent, "no-match", ""},
		"home/#/temperature":  {audit.Invalid, "invalid-filter", "home/+/temperature"},
		"site/line1#":         {audit.Invalid, "invalid-filter", "site/line1/#"},
		"home/kit+/t":         {audit.Invalid, "invalid-filter", "home/+/t"},
		"'Site/#'":            {audit.Invalid, "invalid-filter", "site/#"},
		"mill/+/rpm":          {audit.Receives, "partial-match", ""},
		"home/+/temperature":  {audit.Receives, "", ""},
		"$share/workers/jobs": {audit.Receives, "", ""},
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
		startWhy(t, strict.Address, "#"):                                                         {audit.Refused, "not-authorized", ""},
		startWhy(t, strict.Address, "#", "--protocol", "3.1.1"):                                  {audit.Refused, "not-authorized", ""},
		startWhy(t, quiet.Address, "site/#"):                                                     {audit.Silent, "no-traffic", ""},
		startWhy(t, quiet.Address, "site/#", "-u", "admin", "--compare", acl.Address):            {audit.Silent, "other-broker", ""},
		startWhy(t, acl.Address, "site/a/+/alarm/#", "-u", "hmi", "--for", "5s"):                 {audit.Silent, "acl-silent", ""},
		startWhy(t, acl.Address, "site/a/+/alarm/#", "-u", "hmi", "--compare-username", "admin"): {audit.Silent, "acl-silent", ""},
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

	running := map[*process]answer{startWhy(t, m.Address, "--client", "member"): {audit.Unseen, "unseen", ""}}
	for id, want := range map[string]answer{
		"forgetful": {audit.Silent, "no-subscription", ""}, "stale": {audit.Silent, "case", "site/a/#"},
		"refused": {audit.Refused, "not-authorized", ""}, "twin": {audit.Silent, "client-id-conflict", ""}, "once": {audit.Receives, "", ""},
		"member": {audit.Silent, "shared-group", ""}, "slow": {audit.Silent, "dropped", ""},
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
	running := map[*process]answer{startWhy(t, m.Address, "-u", "admin", "$queue/site/#"): {audit.Silent, "unsupported", "$share/group/site/#"}}
	for filter, want := range map[string]answer{
		"site/#": {audit.Silent, "acl-silent", ""}, "cfg/mode": {audit.Silent, "retained-only", ""}, "cfg/Mode": {audit.Silent, "case", "cfg/mode"},
		"$SYS/broker/Uptime": {audit.Silent, "case", "$SYS/broker/uptime"},
	} {
		bt.ConnectAs(t, m.Address, bt.Login{ID: "for " + filter, User: "hmi"}).Subscribe(filter, 0)
		running[startWhy(t, m.Address, "-u", "admin", "--client", "for "+filter, "--log", m.Log)] = want
	}
	for p, want := range running {
		p.requireAnswer(want)
	}
	d := startWhy(t, m.Address, "-u", "admin", "cfg/mode").requireAnswer(answer{audit.Silent, "retained-only", ""})
	require.Contains(t, d.Causes[0].Detail, "gets 1 retained message,")
}
