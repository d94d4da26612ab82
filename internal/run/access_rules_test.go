//go:build linux

package run

import (
	"crypto/tls"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	"mqttaudit/internal/address"
	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/probe"
)

// The auditor and the gateway have no login.
const siteACL = `topic readwrite site/#
topic read $SYS/#
user hmi
topic read site/a/#
user historian
topic read stie/#
`

// readers is clients that all hold one filter, by ID.
type readers map[string]*bt.Client

func (c *configured) connectReaders(users ...string) readers {
	list := readers{}
	for _, user := range users {
		list[user] = bt.ConnectAs(c.t, c.Address, bt.Login{ID: user, User: user}).Subscribe("site/#", 0)
	}
	return list
}

func (c *configured) publishTwoTopics() {
	bt.Connect(c.t, c.Address, "gw").Repeat(0, "site/a/temp", "site/b/temp")
}

func rightsOf(t *testing.T, r *model.Result, id string) *model.Rights {
	t.Helper()
	for _, sub := range r.Subscriptions {
		if sub.Client == id {
			return sub.Rights
		}
	}
	require.FailNow(t, "no subscription of "+id)
	return nil
}

// requireGets checks that a client is sent so many of the two topics, by the broker and by the result.
func (list readers) requireGets(t *testing.T, r *model.Result, id string, topics int) {
	t.Helper()
	_, _, got := list[id].Received()
	require.Len(t, got, topics, id)
	rights := rightsOf(t, r, id)
	require.NotNil(t, rights, id)
	require.Equal(t, 2-topics, rights.WithheldTopics, id)
	require.NotContains(t, got, rights.WithheldTopic)
}

func TestAnACLFileSaysWhatIsWithheld(t *testing.T) {
	acl := bt.WriteFile(t, "acl", siteACL)
	c := startConfigured(t, bt.LogSubscribes, "acl_file "+acl)
	c.branch = "#"
	list := c.connectReaders("hmi", "historian")
	list["anonymous"] = bt.Connect(t, c.Address, "anonymous").Subscribe("site/#", 0)
	c.publishTwoTopics()
	r := c.audit()
	list.requireGets(t, r, "anonymous", 2)
	list.requireGets(t, r, "hmi", 1)
	list.requireGets(t, r, "historian", 0)
	require.Equal(t, access.Line{File: acl, Number: 6, Text: "topic read stie/#"}, rightsOf(t, r, "historian").Line)
	require.True(t, r.Coverage.Access.Complete)
	require.Empty(t, r.Coverage.Gaps, "the auditor may read all that anyone may write")

	_, known := r.Rules.Read(&model.Session{Address: "10.0.0.7:5000"}, "site/a/temp")
	require.False(t, known, "a socket has no login")
}

func TestWithNoRulesEvenANamelessClientMayRead(t *testing.T) {
	r := startConfigured(t).audit()
	answer, known := r.Rules.Read(&model.Session{Address: "10.0.0.7:5000"}, "#")
	require.True(t, known && r.Coverage.Access.Complete)
	require.Equal(t, access.All, answer.Extent)
}

func TestAnEditedACLFileIsInForceOnceReloaded(t *testing.T) {
	acl := bt.WriteFile(t, "acl", siteACL)
	c := startConfigured(t, bt.LogSubscribes, "acl_file "+acl)
	c.connectReaders("historian")
	run := c.start()
	awaitCount(t, run)
	first := run.Result().Rules
	time.Sleep(rereadEvery)
	require.Same(t, first, run.Result().Rules, "an unchanged file is not read again")

	require.NoError(t, os.WriteFile(acl, []byte(siteACL+"topic read site/#\n"), 0o600))
	bt.Until(t, "the edit", func() bool { return rightsOf(t, run.Result(), "historian").Extent == access.All })
	r := run.Result()
	require.False(t, r.Coverage.Access.Complete)
	require.Equal(t, []model.GapCode{model.NotReloaded}, gapCodes(r))
	require.True(t, r.Coverage.Refusals.Complete)

	c.reload()
	bt.Until(t, "the reload", func() bool { return run.Result().Coverage.Access.Complete })

	require.NoError(t, os.WriteFile(acl, []byte(siteACL+"hmi:hunter2\n"), 0o600))
	bt.Until(t, "the bad line", func() bool { return run.Result().Rules == nil })
	r = run.Finish()
	require.Contains(t, r.Coverage.Access.Missing, acl+":7:")
	require.NotContains(t, fmt.Sprint(r.Coverage), "hunter2")
	require.Nil(t, rightsOf(t, r, "historian"))
}

func TestEachListenerHasItsOwnRules(t *testing.T) {
	t.Parallel()
	dir, open, guarded, mounted := t.TempDir(), bt.FreePort(t), bt.FreePort(t), bt.FreePort(t)
	m := &bt.Mosquitto{Port: open, Address: bt.Loopback(open), Dir: dir, Log: dir + "/log", Stdout: dir + "/stdout"}
	conf := fmt.Sprintf("per_listener_settings true\nuser root\nsys_interval 1\nlog_dest file %s\n%s\n", m.Log, bt.LogSubscribes)
	const listener = "listener %d 127.0.0.1\nallow_anonymous true\n"
	conf += fmt.Sprintf(listener+"acl_file %s\n", guarded, bt.WriteFile(t, "acl", siteACL))
	conf += fmt.Sprintf(listener+"mount_point site/\nacl_file %s\n", mounted, bt.WriteFile(t, "acl", "user hmi\ntopic read site/b/#\n"))
	require.NoError(t, os.WriteFile(dir+"/mosquitto.conf", fmt.Appendf(nil, conf+listener, open), 0o600))
	m.Run(t)
	c := &configured{m, t, m.ConfigPlace(), []string{m.Log}, "site/#"}
	list := readers{
		"open":    bt.ConnectAs(t, bt.Loopback(open), bt.Login{ID: "open", User: "hmi"}).Subscribe("site/#", 0),
		"guarded": bt.ConnectAs(t, bt.Loopback(guarded), bt.Login{ID: "guarded", User: "hmi"}).Subscribe("site/#", 0),
		"mounted": bt.ConnectAs(t, bt.Loopback(mounted), bt.Login{ID: "mounted", User: "hmi"}).Subscribe("#", 0),
	}
	c.publishTwoTopics()
	r := c.audit()
	list.requireGets(t, r, "open", 2)
	list.requireGets(t, r, "guarded", 1)
	list.requireGets(t, r, "mounted", 1)
	require.Equal(t, "site/a/temp", rightsOf(t, r, "mounted").WithheldTopic)
	_, known := r.Rules.Read(&model.Session{ID: "x", User: "hmi"}, "site/a/temp")
	require.False(t, known, "its listener is not known, and they differ")
}

func TestDynamicSecurityLeavesTheRestToTheACLFile(t *testing.T) {
	dynsec := bt.WriteFile(t, "dynsec.json", `{
		"defaultACLAccess":{"publishClientSend":true,"publishClientReceive":false,"subscribe":true},
		"clients":[],"anonymousGroup":"all","groups":[{"groupname":"all","roles":[{"rolename":"r"}]}],
		"roles":[{"rolename":"r","acls":[
			{"acltype":"publishClientReceive","topic":"site/a/#","allow":true},
			{"acltype":"publishClientReceive","topic":"site/c/#","allow":false}]}]}`)
	acl := bt.WriteFile(t, "acl", "topic read $SYS/#\npattern read site/%c/#\n")
	c := startConfigured(t, bt.LogSubscribes, bt.DynamicSecurityFile(t, dynsec), "acl_file "+acl)
	list := readers{}
	for _, id := range []string{"b", "c"} {
		list[id] = bt.Connect(t, c.Address, id).Subscribe("site/#", 0)
	}
	bt.Connect(t, c.Address, "gw").Repeat(0, "site/a/t", "site/b/t", "site/c/t", "site/d/t")
	r := c.audit()
	require.True(t, r.Coverage.Access.Complete)
	for id, want := range map[string][]string{"b": {"site/a/t", "site/b/t"}, "c": {"site/a/t"}} {
		var allowed []string
		for _, name := range []string{"site/a/t", "site/b/t", "site/c/t", "site/d/t"} {
			if answer, _ := r.Rules.Read(r.Client(id).Session, name); answer.Extent == access.All {
				allowed = append(allowed, name)
			}
		}
		_, _, got := list[id].Received()
		require.ElementsMatch(t, want, got)
		require.Equal(t, want, allowed)
		require.Equal(t, access.Part, rightsOf(t, r, id).Extent)
	}
	require.Contains(t, gapCodes(r), model.BranchHidden)
}

func TestTheAuditorIsKnownByItsCertificate(t *testing.T) {
	t.Parallel()
	for option, user := range map[string]string{"use_identity_as_username": "auditor", "use_subject_as_username": "CN=auditor"} {
		t.Run(option, func(t *testing.T) {
			ca, port := bt.NewCA(t), bt.FreePort(t)
			server, own := ca.Issue(t, "127.0.0.1", time.Hour), ca.Issue(t, "auditor", time.Hour)
			acl := bt.WriteFile(t, "acl", siteACL+"user "+user+"\ntopic read site/a/#\ntopic read $SYS/#\n")
			c := startConfigured(t, bt.LogSubscribes, "acl_file "+acl, fmt.Sprintf(
				"listener %d 127.0.0.1\ncafile %s\ncertfile %s\nkeyfile %s\nrequire_certificate true\n%s true", port, ca.File, server.File, server.KeyFile, option))
			c.publishTwoTopics()
			pair, err := tls.LoadX509KeyPair(own.File, own.KeyFile)
			require.NoError(t, err)
			url, err := address.Parse("mqtts://" + bt.Loopback(port))
			require.NoError(t, err)
			audit := func() *model.Result {
				endpoint := &probe.Endpoint{URL: url, TLS: &tls.Config{Certificates: []tls.Certificate{pair}, InsecureSkipVerify: true}}
				run := startRun(t, Config{Endpoint: endpoint, Branches: []string{"site/#"}, Evidence: Evidence{Logs: c.logs, Config: c.place}, Live: true})
				awaitCount(t, run)
				return run.Finish()
			}
			r := audit()
			require.Equal(t, 1, r.Totals.Topics)
			require.False(t, r.Coverage.Traffic.Complete)
			change := r.Branches[0].Hidden.Change
			require.Equal(t, []string{"user " + user, "topic read site/#"}, change.Lines)
			require.Contains(t, r.Coverage.Traffic.Remedy, "`topic read site/#`")

			text, err := os.ReadFile(change.File)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(change.File, fmt.Appendf(text, "%s\n%s\n", change.Lines[0], change.Lines[1]), 0o600))
			c.reload()
			r = audit()
			require.Equal(t, 2, r.Totals.Topics)
			require.True(t, r.Coverage.Traffic.Complete && r.Coverage.Access.Complete, r.Coverage.Gaps)
		})
	}
}

func TestACopyOfTheRulesExplainsButProvesNothing(t *testing.T) {
	acl := bt.WriteFile(t, "acl", siteACL)
	c := startConfigured(t, bt.LogSubscribes, "acl_file "+acl)
	list := c.connectReaders("hmi")
	c.publishTwoTopics()
	copied := bt.WriteFile(t, "copy", siteACL)
	for name, e := range map[string]Evidence{
		"alone": {ACL: copied}, "with the configuration": {ACL: copied, Config: c.place}, "the file itself": {ACL: acl, Config: c.place},
	} {
		e.Logs = c.logs
		run := startRun(t, Config{Endpoint: endpointAt(t, c.Address), Branches: []string{"site/#"}, Evidence: e, Live: true})
		awaitCount(t, run)
		r := run.Finish()
		list.requireGets(t, r, "hmi", 1)
		require.Equal(t, e.ACL == acl, r.Coverage.Access.Complete, name)
		require.Equal(t, e.ACL == copied, r.Coverage.HasGap(model.RulesUnproven), name)
	}
}
