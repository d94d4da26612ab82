package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const plantACL = `topic read public/#
user Historian
topic read site/#
user hmi
topic write site/line3/cmd
topic read site/lnie1/#
topic read site/line2/#
topic deny site/line2/recipe
user split
topic read a
topic read a/+/#
user plc7
user "quoted"
pattern readwrite own/%c/#
`

func TestWhichLineDecides(t *testing.T) {
	t.Parallel()
	rules := parse(t, ACLFile, plantACL)
	for _, c := range []struct{ user, id, path, want string }{
		{"", "c", "public/a", "all rules:1: topic read public/#"},
		{"hmi", "c", "site/line1/#", "none rules:6: topic read site/lnie1/#"},
		{"hmi", "c", "site/line3/cmd", "none rules:5: topic write site/line3/cmd"},
		{"hmi", "c", "site/line2/#", "part denied rules:8: topic deny site/line2/recipe"},
		{"hmi", "c", "site/+/temp", "part rules:6: topic read site/lnie1/#"},
		{"hmi", "c", "site/line2/recipe", "none denied rules:8: topic deny site/line2/recipe"},
		{"split", "c", "a/#", "all rules:10: topic read a"},
		{"historian", "c", "site/#", "none rules: no entry for the login historian, but line 2 has user Historian"},
		{"histroian", "c", "site/#", "none rules: no entry for the login histroian, but line 2 has user Historian"},
		{"quoted", "c", "site/#", `none rules: no entry for the login quoted, but line 13 has user "quoted"`},
		{"plc8", "c", "site/#", "none rules: no entry for the login plc8"},
		{"plc8", "c", "own/c/a", "all rules:14: pattern readwrite own/%c/#"},
		{"plc8", "dev-1", "own/dev-2/#", "none rules:14: pattern readwrite own/%c/#"},
		{"plc7", "c", "site/#", "none rules:12: nothing is granted to the login plc7"},
		{"plc8", "c+", "own/+", "none rules: no pattern applies to a client with + or # in its ID or user name"},
		{"Historian", "c", "$SYS/#", "none rules:3: topic read site/#"},
	} {
		require.Equal(t, c.want, describe(rules.Read(Who{ClientID: c.id, User: c.user}, c.path)), c)
	}
}

func describe(a Answer) string {
	if a.Denied {
		return fmt.Sprint(a.Extent, " denied ", a.Line)
	}
	return fmt.Sprint(a.Extent, " ", a.Line)
}

const plantJSON = `{"defaultACLAccess": {"publishClientReceive": true},
"clients": [{"username": "hmi", "password": "SECRET", "salt": "SECRET", "roles": [{"rolename": "view", "priority": 1.0}]},
	{"username": "old", "disabled": true}, {"username": "plc", "clientid": "plc-1"}],
"roles": [{"rolename": "view", "acls": [{"acltype": "subscribePattern", "topic": "site/#", "allow": true},
	{"acltype": "subscribeLiteral", "topic": "site/#"}, {"acltype": "publishClientSend", "topic": "own/%c", "allow": true}]}]}`

func TestWhichRoleDecides(t *testing.T) {
	t.Parallel()
	rules, hmi := parse(t, DynamicSecurity, "\ufeff"+plantJSON), Who{ClientID: "c", User: "hmi"}
	for want, got := range map[string]Answer{
		"all rules: role view: subscribePattern site/# allow":                  rules.Subscribe(hmi, "site/+"),
		"none denied rules: role view: subscribeLiteral site/# deny":           rules.Subscribe(hmi, "site/#"),
		"none rules: role view: subscribePattern site/# allow":                 rules.Subscribe(hmi, "$share/g/site/a"),
		"all rules: defaultACLAccess allows publishClientReceive":              rules.Read(hmi, "#"),
		"none rules: role view: publishClientSend own/%c allow":                rules.Write(hmi, "own/c"),
		"all rules: role view: publishClientSend own/%c allow":                 rules.OnVersion("2.1.2").Write(hmi, "own/c"),
		"none rules: no entry for the login HMI, but there is one for hmi":     rules.Read(Who{User: "HMI"}, "#"),
		"none denied rules: the login old is disabled":                         rules.Read(Who{User: "old"}, "#"),
		"none denied rules: the login plc works only with the client ID plc-1": rules.Read(Who{ClientID: "c", User: "plc"}, "#"),
	} {
		require.Equal(t, want, describe(got))
	}
}

func TestWhatAnswersDependOn(t *testing.T) {
	t.Parallel()
	require.Equal(t, All, Open().Read(Who{}, "$SYS/#").Extent)
	require.False(t, Open().VariesByUser() || Open().VariesByClientID())
	require.True(t, parse(t, ACLFile, "topic a").VariesByUser())
	require.False(t, parse(t, ACLFile, "topic a/%c").VariesByClientID())
	require.True(t, parse(t, ACLFile, plantACL).VariesByClientID())
}

func TestMalformedFiles(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"user a\nadmin:$7$101$SECRET":     "f:2: a line must start with user, topic, pattern or #",
		"\ufeff# a comment":               "f:1: the line starts with a byte order mark; save the file as UTF-8 without one",
		"\xff\xfeu\x00s\x00":              "f:1: the line has a NUL byte; save the file as UTF-8, not UTF-16",
		"\r\n\r\n\ttopic read SECRET\r\n": "f:3: the line has a tab where Mosquitto takes only spaces",
		" # SECRET":                       "f:1: a comment must start in the first column",
		"user \t":                         "f:1: the user name is missing",
		"pattern":                         "f:1: the topic is missing",
		"topic SECRET a":                  "f:1: the access must be read, write, readwrite or deny, and a topic with a space needs one of them",
		"topic read a # SECRET":           "f:1: + and # must each fill a level of the topic, and # must come last (a comment needs a line of its own)",
	} {
		_, err := ParseACL("f", []byte(file))
		require.EqualError(t, err, want)
	}
	for file, want := range map[string]string{
		"":                                     "f: the file is empty",
		"{\n\"clients\": [{\"salt\": SECRET":   "f:2: this is not valid JSON",
		"{\n\n\"clients\": [{\"salt\": \"SE":   "f:3: the file ends before its JSON does",
		"{\n\"clients\": \"SECRET\"}":          "f:2: clients has the wrong type of value",
		`{"clients":[{"username":"a\u0000"}]}`: "f:1: a name or topic has a NUL in it",
		`{"clients":[{"username":"a"},{"username":"a"}]}`:                      "f: client number 2 needs a username of its own",
		`{"roles":[{"rolename":"r","acls":[{"acltype":"subscribePattern"}]}]}`: `f: in the role "r", the topic is missing`,
	} {
		_, err := ParseDynamicSecurity("f", []byte(file))
		require.EqualError(t, err, want)
	}
	_, err := ParseACL("f", make([]byte, MaxSize+1))
	require.EqualError(t, err, "f: the file is larger than the limit of 64 MiB")
}

func FuzzParseACL(f *testing.F) { fuzz(f, ParseACL, plantACL, newDice(1).aclFile()) }

func FuzzParseDynamicSecurity(f *testing.F) { fuzz(f, ParseDynamicSecurity, plantJSON) }

// fuzz checks that any file is refused with a cause, or gives answers that agree with the plain reading.
func fuzz(f *testing.F, read func(string, []byte) (*Rules, error), files ...string) {
	for _, file := range files {
		f.Add(file, "hmi", "c", "site/#", false)
		f.Add(file, "a/b", "c", "own/c/a", true)
	}
	f.Fuzz(func(t *testing.T, file, user, id, path string, since21 bool) {
		rules, err := read("f", []byte(file))
		if err != nil {
			require.IsType(t, new(SyntaxError), err)
			return
		}
		rules.since21 = since21
		c := rules.For(Who{ClientID: id, User: user})
		require.NotEqual(t, Part, c.Subscribe(path).Extent)
		require.NotContains(t, strings.Join(c.GrantRead(path).Append, ""), "\n")
		if checkPath(path) == nil && !strings.ContainsAny(path, "+#") {
			require.Equal(t, plainly(c, Read)(path), c.Read(path).Extent == All)
		}
	})
}
