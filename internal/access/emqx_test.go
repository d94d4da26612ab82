package access_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/access"
	bt "mqttaudit/internal/testkit/brokertest"
)

var recordEMQX = flag.Bool("record-emqx", false, "replace the recorded answers with those of the EMQX that the environment names")

const recordedEMQX = "testdata/emqx-5.8.9.jsonl"

// scene is a set of EMQX's rules, and what the broker then answered.
type scene struct {
	File    string
	Stored  []access.Stored
	NoMatch string
	Clients []sceneClient
}

// sceneClient has, under each filter and topic, a y or n for each way of asking: at QoS 0 and 1, or without the retain flag and with it.
type sceneClient struct {
	ID, User           string
	Subscribe, Publish map[string]string
}

func (s *scene) compare(t *testing.T) (compared, open int) {
	file, err := access.ParseACLConf("acl.conf", []byte(s.File))
	require.NoError(t, err, s.File)
	database, err := access.FromDatabase(s.Stored)
	require.NoError(t, err)
	chain := access.Chain{database, file, access.NoMatch(s.NoMatch == "allow")}
	for _, c := range s.Clients {
		p := access.Peer{Who: access.Who{ClientID: c.ID, User: c.User}, Anonymous: c.User == "", Address: netip.MustParseAddr("127.0.0.1")}
		own, placed := chain.CaseOf(p)
		rights, _ := chain.RightsOf(own, 1e6)
		check := func(ask func(access.Peer, string) (access.Answer, bool), name, got string) {
			answer, known := ask(p, name)
			if !known {
				open++
				return
			}
			compared += len(got)
			want := map[access.Extent]string{access.All: "yy", access.None: "nn"}[answer.Extent]
			require.Equal(t, want, got, "%+v on %s, by %s\n%s%+v", p, name, answer.Line, s.File, s.Stored)
		}
		for filter, got := range c.Subscribe {
			check(chain.Subscribe, filter, got)
			if listed := placed && !strings.ContainsAny(c.ID+c.User, "+/") && filter[0] != '$'; listed && got != "nn" {
				require.Empty(t, access.Grants{{Filter: filter}}.Beyond(asGrants(rights.Read, c.ID)), "%+v was granted %s\n%s%+v", p, filter, s.File, s.Stored)
			}
		}
		for name, got := range c.Publish {
			check(chain.Write, name, got)
		}
	}
	return compared, open
}

func asGrants(filters []string, id string) (grants access.Grants) {
	for _, filter := range filters {
		grants = append(grants, access.Grant{Filter: strings.ReplaceAll(filter, access.AnyID, id)})
	}
	return grants
}

func TestAgreesWithWhatEMQXAnswered(t *testing.T) {
	data, err := os.ReadFile(recordedEMQX)
	require.NoError(t, err)
	total, open := 0, 0
	for line := range bytes.Lines(data) {
		var s scene
		require.NoError(t, json.Unmarshal(line, &s))
		compared, unknown := s.compare(t)
		total, open = total+compared, open+2*unknown
	}
	require.Greater(t, total, 3000)
	require.Less(t, open, total/20, "too many answers are not known")
}

// realEMQX is a broker that exists to be tested: its rules are replaced.
type realEMQX struct{ mqtt, api string }

func namedEMQX(t *testing.T) realEMQX {
	e := realEMQX{os.Getenv("MQTTAUDIT_TEST_EMQX_RULES"), os.Getenv("MQTTAUDIT_TEST_EMQX_RULES_API")}
	if e.mqtt == "" {
		t.Skip("MQTTAUDIT_TEST_EMQX_RULES names no broker")
	}
	host, _, _ := net.SplitHostPort(e.mqtt)
	require.Equal(t, "127.0.0.1", host, "the test replaces the broker's rules")
	return e
}

func (e realEMQX) send(t *testing.T, method, path string, body any) int {
	data, err := json.Marshal(body)
	require.NoError(t, err)
	req, err := http.NewRequestWithContext(t.Context(), method, e.api+"/api/v5/authorization/"+path, bytes.NewReader(data))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

func (e realEMQX) loads(t *testing.T, file string) bool {
	return e.send(t, http.MethodPut, "sources/file", map[string]any{"type": "file", "enable": true, "rules": file}) == http.StatusNoContent
}

func (e realEMQX) play(t *testing.T, s *scene) {
	const rules = "sources/built_in_database/rules"
	e.send(t, http.MethodPost, "sources", map[string]string{"type": "built_in_database"}) // it comes first, unless it is there already
	e.send(t, http.MethodPut, "sources/built_in_database", map[string]any{"type": "built_in_database", "enable": false})
	require.Equal(t, http.StatusNoContent, e.send(t, http.MethodDelete, rules, nil))
	require.Equal(t, http.StatusNoContent, e.send(t, http.MethodPut, "sources/built_in_database", map[string]any{"type": "built_in_database", "enable": true}))
	for _, entry := range s.Stored {
		var list []map[string]string
		for _, r := range entry.Rules {
			list = append(list, map[string]string{"permission": r.Permission, "action": r.Action, "topic": r.Topic})
		}
		path, body := "/all", any(map[string]any{"rules": list})
		if entry.ClientID != "" {
			path, body = "/clients", []map[string]any{{"clientid": entry.ClientID, "rules": list}}
		} else if entry.User != "" {
			path, body = "/users", []map[string]any{{"username": entry.User, "rules": list}}
		}
		require.Equal(t, http.StatusNoContent, e.send(t, http.MethodPost, rules+path, body))
	}
	require.True(t, e.loads(t, s.File), s.File)
	settings := map[string]any{"no_match": s.NoMatch, "deny_action": "ignore", "cache": map[string]bool{"enable": false}}
	require.Equal(t, http.StatusOK, e.send(t, http.MethodPut, "settings", settings))
	for _, who := range s.Clients {
		e.ask(t, who)
	}
}

func (e realEMQX) ask(t *testing.T, who sceneClient) {
	var c *paho.Client
	bt.Until(t, "a connection", func() bool { // EMQX is "busy" while it clears away the last client with this ID
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", e.mqtt)
		require.NoError(t, err)
		c = paho.NewClient(paho.ClientConfig{Conn: conn})
		_, err = c.Connect(t.Context(), &paho.Connect{ClientID: who.ID, Username: who.User, UsernameFlag: who.User != "", CleanStart: true})
		return err == nil
	})
	mark := map[bool]string{true: "y", false: "n"}
	for way := range byte(2) {
		for name := range who.Publish {
			ack, err := c.Publish(t.Context(), &paho.Publish{Topic: name, QoS: 1, Retain: way == 1})
			require.NotNil(t, ack, err)
			who.Publish[name] += mark[ack.ReasonCode < 0x80]
		}
		for filter := range who.Subscribe {
			ack, err := c.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: way}}})
			require.NotNil(t, ack, err)
			who.Subscribe[filter] += mark[ack.Reasons[0] < 0x80]
		}
	}
	require.NoError(t, c.Disconnect(&paho.Disconnect{}))
}

func TestAgreesWithEMQX(t *testing.T) {
	e := namedEMQX(t)
	var recording bytes.Buffer
	total, open := 0, 0
	for seed := range *files {
		s := sceneMaker{rand.New(rand.NewPCG(uint64(seed), 15))}.scene()
		e.play(t, s)
		compared, unknown := s.compare(t)
		total, open = total+compared, open+2*unknown
		require.NoError(t, json.NewEncoder(&recording).Encode(s))
	}
	t.Logf("%d files: %d answers agree, and %d are left unknown", *files, total, open)
	if *recordEMQX {
		require.NoError(t, os.WriteFile(recordedEMQX, recording.Bytes(), 0o644))
	}
}

func TestRefusesTheFilesThatEMQXRefuses(t *testing.T) {
	e := namedEMQX(t)
	for text := range malformedACLConf {
		require.False(t, e.loads(t, text), text)
	}
	require.True(t, e.loads(t, oddACLConf))
}

type sceneMaker struct{ *rand.Rand }

func (m sceneMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m sceneMaker) path(levels ...string) string {
	parts := make([]string, 1+m.IntN(3))
	for i := range parts {
		parts[i] = m.pick(levels...)
	}
	if m.IntN(12) == 0 {
		parts[0] = m.pick("$SYS", "$x")
	}
	return strings.Join(parts, "/")
}

func (m sceneMaker) filter(levels ...string) string {
	path := m.path(append(levels, "a", "a", "b", "+", "+", "é")...)
	return m.pick(path, path, path+"/#", path+"/#", m.pick("#", "+/#", "a/#", "/#"))
}

func (m sceneMaker) ruleTopic() string {
	return m.pick("", "", "", "", "eq ") + m.filter("${username}", "${clientid}", m.pick("x-${clientid}", "%c", "${$}{a}", "${other}", "a+"))
}

func (m sceneMaker) who(depth int) string {
	name := m.pick(`"a"`, `"b"`, `<<"a">>`, `"é"`, `{re, "^a"}`, `{re, "b$"}`, `{re, "^(a|b)$"}`)
	switch n := m.IntN(10); {
	case n < 3:
		return "all"
	case n < 8 || depth == 2:
		return m.pick("{user, "+name+"}", "{username, "+name+"}", "{client, "+name+"}", "{clientid, "+name+"}",
			m.pick(`{ipaddr, "127.0.0.1"}`, `{ipaddr, "127.0.0.9/24"}`, `{ipaddrs, ["10.0.0.0/8", "::1"]}`))
	}
	return fmt.Sprintf("{%s, [%s, %s]}", m.pick("'and'", "'or'"), m.who(depth+1), m.who(depth+1))
}

func (m sceneMaker) scene() *scene {
	s := &scene{NoMatch: m.pick("allow", "deny")}
	for range 3 + m.IntN(12) {
		action := m.pick("all", "subscribe", "publish")
		if m.IntN(8) == 0 {
			action = "{" + action + ", [" + m.pick("{qos, 1}", "{qos, [0, 1, 2]}", "{retain, true}", "{retain, all}", "{qos, 0}, {retain, false}") + "]}"
		}
		topics := fmt.Sprintf(`["%s", %% a comment`+"\n"+`  %s]`, m.ruleTopic(), m.pick(`"`+m.ruleTopic()+`"`, `{eq, "`+m.filter()+`"}`))
		if m.IntN(20) == 0 {
			topics = "all"
		}
		s.File += fmt.Sprintf("{%s, %s, %s, %s}.\n", m.pick("allow", "deny"), m.who(0), action, topics)
	}
	s.File += m.pick("", "", "{allow, all}.\n", "{deny, all}.\n")
	for _, entry := range []access.Stored{{ClientID: "b"}, {User: "a"}, {}} {
		for range m.IntN(3) {
			entry.Rules = append(entry.Rules, access.StoredRule{Permission: m.pick("allow", "deny"), Action: m.pick("all", "subscribe", "publish"), Topic: m.ruleTopic()})
		}
		if entry.Rules != nil {
			s.Stored = append(s.Stored, entry)
		}
	}
	for range 4 {
		c := sceneClient{ID: m.pick("a", "b", "ab", "a/b", "+"), User: m.pick("a", "b", "ab", "é", "", "+"), Subscribe: map[string]string{}, Publish: map[string]string{}}
		for range 16 {
			c.Subscribe[m.pick("", "", "", "$share/g/", "$queue/")+m.filter("x-a", "ab", "undefined")] = ""
			c.Publish[m.pick("", "", "", "", "$delayed/1/")+m.path("a", "a", "b", "é", "ab", m.pick("x-a", "%c", "${a}", "${other}", "undefined"))] = ""
		}
		s.Clients = append(s.Clients, c)
	}
	return s
}
