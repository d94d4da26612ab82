package draft

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mqttaudit/internal/access"
	_ "mqttaudit/internal/testkit/seeded"
	"mqttaudit/internal/topic"
)

var (
	users  = []string{"a", "b", "c", "idle"}
	levels = []string{"a", "b", "cmd", "tele"}
)

func drawPath(t *rapid.T, more ...string) string {
	path := strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(more, levels...)), 1, 3).Draw(t, "levels"), "/")
	if len(more) > 0 {
		return rapid.SampledFrom([]string{path, path + "/#", "#"}).Draw(t, "end")
	}
	return path
}

func drawACL(t *rapid.T) string {
	var b strings.Builder
	words := rapid.SampledFrom([]string{"readwrite", "read", "write", "readwrite", "deny"})
	for _, user := range users {
		fmt.Fprintln(&b, "user", user)
		for range rapid.IntRange(0, 4).Draw(t, "lines") {
			fmt.Fprintln(&b, "topic", words.Draw(t, "word"), drawPath(t, "+"))
		}
	}
	for range rapid.IntRange(0, 2).Draw(t, "patterns") {
		fmt.Fprintln(&b, "pattern", words.Draw(t, "word"), drawPath(t, "+", "%c", "%u"))
	}
	return b.String()
}

func drawDynamicSecurity(t *rapid.T) string {
	var roles, clients []string
	for _, user := range users {
		byKey := map[string]bool{}
		var acls []acl
		for i := range rapid.IntRange(0, 5).Draw(t, "acls") {
			one := acl{aclTypes[rapid.SampledFrom(actions).Draw(t, "action")], drawPath(t, "+", "%c"), i, rapid.IntRange(0, 3).Draw(t, "allow") < 3}
			if !byKey[one.Type+one.Topic] {
				acls = append(acls, one)
			}
			byKey[one.Type+one.Topic] = true
		}
		roles = append(roles, string(command{RoleName: user, ACLs: acls}.json()))
		clients = append(clients, fmt.Sprintf(`{"username":%q,"password":"SECRET","roles":[{"rolename":%[1]q,"priority":3},{"rolename":"a"}]}`, user))
	}
	return fmt.Sprintf(`{"defaultACLAccess":{"subscribe":true,"publishClientSend":%t,"publishClientReceive":%t},"roles":[%s],"clients":[%s]}`,
		rapid.Bool().Draw(t, "send"), rapid.Bool().Draw(t, "receive"), strings.Join(roles, ","), strings.Join(clients, ","))
}

func allTopics() (names []string) {
	for before := []string{""}; len(names) < 200; {
		var next []string
		for _, prefix := range before {
			for _, level := range append([]string{"other"}, levels...) {
				names, next = append(names, prefix+level), append(next, prefix+level+"/")
			}
		}
		before = next
	}
	return append(names, "$SYS/a")
}

func TestADraftGrantsNoMoreAndBreaksNothing(t *testing.T) {
	names := allTopics()
	rapid.Check(t, func(t *rapid.T) {
		sc := scene{rules: rapid.SampledFrom([]func(*rapid.T) string{drawACL, drawDynamicSecurity}).Draw(t, "format")(t), policy: "clients:\n"}
		listed := map[string]bool{}
		for i := range rapid.IntRange(1, 4).Draw(t, "clients") {
			c := client{id: []string{"a", "b", "x1", "x2"}[i], user: rapid.SampledFrom(users[:3]).Draw(t, "login")}
			for range rapid.IntRange(0, 2).Draw(t, "filters") {
				c.holds = append(c.holds, drawPath(t, "+"))
			}
			for range rapid.IntRange(0, 2).Draw(t, "topics") {
				c.publishes = append(c.publishes, drawPath(t))
			}
			if listed[c.id] = i == 0 || rapid.Bool().Draw(t, "listed"); listed[c.id] {
				role := rapid.SampledFrom([]string{"gateway", "hmi", "historian", "other"}).Draw(t, "role")
				sc.policy += fmt.Sprintf("  - {id: %q, role: %s}\n", c.id[:1]+rapid.SampledFrom([]string{c.id[1:], "*"}).Draw(t, "rest"), role)
			}
			sc.clients = append(sc.clients, c)
		}
		in := sc.input(t)
		d, err := Make(in)
		require.NoError(t, err)
		require.NotContains(t, string(d.Text), "SECRET")
		file, err := in.Result.Rules.OnlyFile()
		require.NoError(t, err)
		for _, c := range append(sc.clients, client{id: "b", user: "idle"}, client{id: "a", user: "unnamed"}) {
			who := access.Who{ClientID: c.id, User: c.user}
			today, then := file.Rules.For(who), d.Rules.For(who)
			var needed []string
			for _, filter := range c.holds {
				if listed[c.id] && !topic.IsBroad(filter) {
					needed = append(needed, filter)
				}
			}
			for _, name := range names {
				unseen := c.user == "idle"
				for _, right := range []struct{ today, then, needed bool }{
					{today.MayRead(name), then.MayRead(name), unseen || topic.MatchAny(needed, name)},
					{today.MayWrite(name), then.MayWrite(name), unseen || topic.MatchAny(c.publishes, name)},
				} {
					if right.then != right.today && (right.then || right.needed) {
						t.Fatalf("%+v on %s: %+v\n%s\n%s", c, name, right, sc.rules, d.Text)
					}
				}
			}
		}
	})
}

// FuzzNames gives a client's ID, login and topic any text, and requires that they stay data in every format.
func FuzzNames(f *testing.F) {
	for _, text := range []string{"x\ntopic readwrite #", "'; touch hit; '", "$(touch hit)", "#", "+", "%c", "${clientid}", `"]}. {allow, all}.`, "x ", "\r", "é"} {
		f.Add(text, "hmi", "site/a/x")
		f.Add("hmi", text, "site/a/x")
		f.Add("hmi", "hmi", "site/a/"+text)
	}
	lines := map[Format]*regexp.Regexp{
		ACLFile:         regexp.MustCompile(`^(#.*|user .*|(topic|pattern) (read|write|deny) .*|)$`),
		EMQX:            regexp.MustCompile(`^(%% .*|\{(allow|deny), \{username, "(\\.|[^"\\])*"\}, \w+, \[(\{eq, )?("(\\.|[^"\\])*"(, )?)+\}?\]\}\.|)$`),
		DynamicSecurity: regexp.MustCompile(``),
	}
	f.Fuzz(func(t *testing.T, id, user, name string) {
		if id == "" || id == "gw" || user == "" || user == "gw" || name == "" || strings.ContainsRune(id+user+name, 0) {
			return
		}
		quoted, _ := json.Marshal(user)
		for format, rules := range map[Format]string{
			ACLFile: "", EMQX: "",
			DynamicSecurity: `{"defaultACLAccess":{"publishClientSend":true,"publishClientReceive":true},"clients":[{"username":"gw"},{"username":` + string(quoted) + `}]}`,
		} {
			if format == ACLFile && !isSafe(user) && topic.HasWildcard(id+user) {
				continue // neither a user line nor a pattern can serve it, so the draft's check refuses
			}
			d := scene{rules: rules, format: format, policy: `clients: [{id: gw, role: gateway}, {id: "*", role: hmi, username: "*"}]`, clients: []client{
				{id: "gw", publishes: []string{"plant/press/telemetry/x"}}, {id: id, user: user, holds: []string{name}},
			}}.draft(t)
			for line := range strings.SplitSeq(string(d.Text), "\n") {
				require.Regexp(t, lines[format], line)
			}
			for _, l := range d.Logins {
				for _, r := range slices.Concat(l.Read.Rules, l.Write.Rules) {
					require.False(t, l.Name == user && topic.Match(r.Path, "plant/press/telemetry/x") && !topic.HasWildcard(name) && !topic.Match(name, "plant/press/telemetry/x"), r)
					require.NotRegexp(t, `%[cu]|\$\{|\n`, r.Path)
				}
			}
			if format == DynamicSecurity && runtime.GOOS != "windows" {
				requireOnlySends(t, d)
			}
		}
	})
}

// requireOnlySends runs the script with a mosquitto_rr that keeps its last argument, and with no other program.
func requireOnlySends(t *testing.T, d *Draft) {
	dir := t.TempDir()
	stub := "#!/bin/sh\nfor last; do :; done\nprintf '%s\\n' \"$last\" >> sent\necho '{}'\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mosquitto_rr"), []byte(stub), 0o700))
	cmd := exec.Command("/bin/sh", "-c", string(d.Text), "draft", "apply")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, "applied\n", string(out))
	sent, err := os.ReadFile(filepath.Join(dir, "sent"))
	require.NoError(t, err)
	for line := range strings.Lines(string(sent)) {
		var message struct{ Commands []command }
		require.NoError(t, json.Unmarshal([]byte(line), &message))
		require.Len(t, message.Commands, 1)
		require.True(t, strings.HasPrefix(message.Commands[0].RoleName, "least-privilege-"))
	}
}
