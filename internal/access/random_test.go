package access

import (
	"crypto/pbkdf2"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The random rules and clients use few names, so that they often meet.
var (
	someUsers  = []string{"", "a", "b", "A", "a b", "a/b", "a+", "$x"}
	someIDs    = []string{"a", "b", "x-a", "b/a", "a/", "#", "$x", "%u"}
	someLevels = []string{"a", "a", "a", "b", "b", "", "a b", "x-a", "%u"}
	someRoots  = []string{"$x", "$x", "$SYS", "$SYSx", "$share", "$CONTROLx"}
)

const password = "pw"

type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 13))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) Pick(from ...string) string { return from[d.IntN(len(from))] }

func (d dice) Who() Who { return Who{ClientID: d.Pick(someIDs...), User: d.Pick(someUsers...)} }

// Topic has up to three levels, each a plain one or one of the extras.
func (d dice) Topic(extras ...string) string {
	levels := make([]string, 1+d.IntN(3))
	for i := range levels {
		levels[i] = d.Pick(slices.Concat(someLevels, extras)...)
	}
	if d.oneIn(7) {
		levels[0] = d.Pick(someRoots...)
	}
	if name := strings.Join(levels, "/"); name != "" {
		return name
	}
	return "/"
}

func (d dice) Path(extras ...string) string {
	path := d.Topic(append(extras, "+", "+", "+", "+")...)
	switch d.IntN(12) {
	case 0:
		return "#"
	case 1, 2, 3:
		return path + "/#"
	case 4, 5:
		return path[:strings.LastIndex(path, "/")+1] + "#"
	}
	return path
}

func (d dice) template() string { return d.Path("%c", "%c", "%u", "x-%c", "%u %c") }

// size is mostly small, and sometimes large enough for an index to split.
func (d dice) size(small int) int {
	if d.oneIn(3) {
		return d.IntN(20 * small)
	}
	return d.IntN(small)
}

// aclFile is spaced in all the ways that Mosquitto takes.
func (d dice) aclFile() string {
	var file strings.Builder
	patterns, denyOneIn := !d.oneIn(4), 4+d.IntN(20)
	for range 1 + d.size(30) {
		word := d.Pick("read", "read", "write", "readwrite")
		if d.oneIn(denyOneIn) {
			word = "deny"
		}
		gap, lastGap := d.Pick(" ", " ", "  "), d.Pick(" ", " ", " \t ")
		line := "topic" + gap + word + lastGap + d.Path()
		switch kind := d.IntN(12); {
		case kind < 2:
			line = "user" + lastGap + d.Pick(someUsers[1:]...)
		case kind < 5 && patterns:
			line = "pattern" + gap + word + lastGap + d.template()
		case kind == 5:
			line = "topic" + gap + strings.ReplaceAll(d.Path(), " ", "")
		case kind == 6:
			file.WriteString(d.Pick("# topic read #\n", "#user a\r\n", "\n", " \t\r\n"))
		}
		file.WriteString(d.Pick("", "", "  ") + line + d.Pick("\n", "\n", "\r\n", " \t\n"))
	}
	return strings.TrimSuffix(file.String(), d.Pick("", "\n"))
}

type object = map[string]any

// dynsecClient can log in with the password.
func dynsecClient(user string) object {
	salt := []byte("twelve bytes")
	hash, _ := pbkdf2.Key(sha512.New, password, salt, 101, sha512.Size)
	return object{"username": user, "salt": salt, "password": hash, "iterations": 101}
}

// members picks some names, and ranks most of them.
func (d dice) members(key string, names []string) []object {
	list := []object{}
	for range d.IntN(4) {
		list = append(list, d.ranked(object{key: d.Pick(names...)}))
	}
	return list
}

func (d dice) ranked(o object) object {
	if !d.oneIn(3) {
		o["priority"] = d.IntN(4) - 1
	}
	return o
}

func (d dice) dynsecRole(name string) object {
	acls, seen := []object{}, map[string]bool{}
	for range d.size(12) {
		kind := d.Pick("publishClientSend", "publishClientReceive", "subscribePattern", "subscribeLiteral", "unsubscribePattern")
		if path := d.template(); !seen[kind+path] {
			seen[kind+path] = true
			acls = append(acls, d.ranked(object{"acltype": kind, "topic": path, "allow": !d.oneIn(3)}))
		}
	}
	return object{"rolename": name, "acls": acls, "allowwildcardsubs": !d.oneIn(8)}
}

// dynsecFile also has the login "admin", who may do everything.
func (d dice) dynsecFile() string {
	roleNames, groupNames := []string{"r", "R", "q", "a-only", "missing"}, []string{"g", "f", "h"}
	var everything []object
	for _, kind := range []string{"publishClientSend", "publishClientReceive", "subscribePattern"} {
		for _, root := range []string{"+", "$x", "$SYS", "$SYSx", "$CONTROL", "$CONTROLx"} {
			everything = append(everything, object{"acltype": kind, "topic": root + "/#", "allow": true})
		}
	}
	admin := dynsecClient("admin")
	admin["roles"] = []object{{"rolename": "admin"}}
	roles, clients, groups := []object{{"rolename": "admin", "acls": everything}}, []object{admin}, []object{}
	for _, name := range roleNames[:4] {
		roles = append(roles, d.dynsecRole(name))
	}
	for _, user := range someUsers[1:] {
		client := dynsecClient(user)
		client["roles"], client["disabled"] = d.members("rolename", roleNames), d.oneIn(15)
		if d.oneIn(15) {
			client["clientid"] = d.Pick(someIDs...)
		}
		if !d.oneIn(15) {
			clients = append(clients, client)
		}
	}
	for _, name := range groupNames {
		members := slices.Concat(d.members("username", someUsers[1:]), d.members("username", someUsers[1:]))
		groups = append(groups, object{"groupname": name, "roles": d.members("rolename", roleNames), "clients": members})
	}
	file, _ := json.MarshalIndent(object{
		"defaultACLAccess": object{"publishClientSend": d.oneIn(2), "publishClientReceive": d.oneIn(2), "subscribe": d.oneIn(2)},
		"roles":            roles, "clients": clients, "groups": groups, "anonymousGroup": d.Pick("g", "f", "missing"),
	}, "", "\t")
	return string(file)
}

func (d dice) File(format Format) string {
	if format == ACLFile {
		return d.aclFile()
	}
	return d.dynsecFile()
}

func parse(t testing.TB, format Format, file string) *Rules {
	t.Helper()
	read := ParseACL
	if format == DynamicSecurity {
		read = ParseDynamicSecurity
	}
	rules, err := read("rules", []byte(file))
	require.NoError(t, err, file)
	return rules
}

// eachCase runs a test for both formats, as both versions apply them.
func eachCase(t *testing.T, test func(t *testing.T, format Format, version string)) {
	for _, format := range []Format{ACLFile, DynamicSecurity} {
		for _, version := range []string{"2.0.11", "2.1.2"} {
			t.Run(fmt.Sprint(format, " ", version), func(t *testing.T) {
				t.Parallel()
				test(t, format, version)
			})
		}
	}
}
