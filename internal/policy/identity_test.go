package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "mqttaudit/internal/testkit/seeded"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

func parsed(t require.TestingT, text string) *Policy {
	p, err := Parse([]byte(text), ruleIDs)
	require.NoError(t, err, text)
	return p
}

func TestWhoGetsAnApproval(t *testing.T) {
	p := parsed(t, `
clients:
  - {id: "*", username: flows, address: 10.1.0.0/16}
  - {id: "hist-*", username: hist, role: historian}
  - {id: hist-9, username: spare}
wildcards:
  - {client: "hist-*", filter: "site/#", owner: o, purpose: p}
  - {client: "*", username: flows, filter: "flow/#", owner: o, purpose: p}
  - {client: "*", filter: "public/#", owner: o, purpose: p}
  - {client: "gw*", filter: "cmd/%c/#", owner: o, purpose: p}
  - {client: "gw*", filter: "%u/+", owner: o, purpose: p}
  - {client: "gw*", filter: "100%cotton/#", owner: o, purpose: p}
`)
	for _, c := range []struct {
		id, user, address, filter string
		want                      Fit
	}{
		{"hist-1", "hist", "", "site/#", Fits},
		{"hist-1", "", "", "site/#", Unseen},
		{"hist-1", "eng", "", "site/#", Differs},
		{"hist-1", "eng", "", "public/#", Fits},
		{"hist-1", "flows", "10.1.0.1:1", "site/#", Differs},
		{"hist-9", "spare", "", "site/#", Fits},
		{"hist-9", "hist", "", "site/#", Differs},
		{"a81f", "flows", "10.1.0.1:1", "flow/#", Fits},
		{"a81f", "flows", "10.2.0.1:1", "flow/#", Differs},
		{"a81f", "flows", "", "flow/#", Unseen},
		{"a81f", "eng", "10.1.0.1:1", "flow/#", Differs},
		{"gw1", "", "", "$share/g/cmd/gw1/+", Fits},
		{"gw1", "u", "", "cmd/gw2/#", Differs},
		{"gw1", "u", "", "cmd/+/#", Differs},
		{"gw/#", "u", "", "cmd/gw/#", Differs},
		{"gw/+", "u", "", "cmd/gw/+/#", Differs},
		{"gw1/x", "u", "", "cmd/gw1/x/#", Differs},
		{"gw1", "+", "", "+/+", Differs},
		{"gw1", "u", "", "u/+", Fits},
		{"gw1", "", "", "u/+", Unseen},
		{"gw1", "", "", "+/+", Differs},
		{"gw1", "u", "", "cmd/%c/#", Fits},
		{"gw1", "u", "", "100%cotton/#", Fits},
		{"gw1", "u", "", "100gw1otton/#", Differs},
	} {
		got := Differs
		switch a := p.ApprovalFor(&model.Session{ID: c.id, User: c.user, Address: c.address}, c.filter, time.Time{}); {
		case a != nil && a.Unconfirmed:
			got = Unseen
		case a != nil:
			got = Fits
		}
		require.Equal(t, c.want, got, c)
	}
	role, _ := p.RoleOf(&model.Session{ID: "hist-1", User: "eng"})
	require.Empty(t, role)
}

func textOf(letters string, most int) *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune(letters)), 0, most, -1)
}

func TestPatternsAgreeWithMatchID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var index Patterns[string]
		var want, got []string
		id := textOf("ab*", 8).Draw(t, "id")
		for _, pattern := range rapid.SliceOfNDistinct(textOf("ab*", 6), 0, 40, rapid.ID).Draw(t, "patterns") {
			*index.At(pattern) = pattern
			if MatchID(pattern, id) {
				want = append(want, pattern)
			}
		}
		for _, pattern := range index.Match(id) {
			got = append(got, *pattern)
		}
		require.ElementsMatch(t, want, got)
	})
}

func TestAnEntryIsFoundBehindManyOfItsID(t *testing.T) {
	p := parsed(t, "clients:\n"+strings.Repeat("- {id: a, username: \"x*\"}\n", 20)+"- {id: a, address: 10.0.0.1}\n")
	require.Equal(t, Unseen, p.Identify(&model.Session{ID: "a", User: "b"}).Fit)
}

func TestIndexesAgreeWithTryingEach(t *testing.T) {
	logins := rapid.SampledFrom([]string{"", "a", "b", "c", "d", "e", "a*", "%c"})
	networks := rapid.SampledFrom([]string{"", "10.0.0.1", "10.0.0.2", "10.0.0.0/24", "10.1.0.0/16", "fd00::/8"})
	filters := rapid.Custom(func(t *rapid.T) string {
		levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "+", "%c", "%u"}), 1, 3).Draw(t, "levels")
		return strings.Join(levels, "/") + rapid.SampledFrom([]string{"", "/#"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		clients, approvals := "clients:\n", "wildcards:\n"
		for range rapid.IntRange(1, 30).Draw(t, "entries") {
			e := ClientEntry{ID: "a*", Username: logins.Draw(t, "login")}
			require.NoError(t, e.Address.UnmarshalText([]byte(networks.Draw(t, "network"))))
			w := WildcardEntry{Client: "a*", Username: logins.Draw(t, "login"), Filter: filters.Draw(t, "filter")}
			clients, approvals = clients+"- "+e.Line()+"\n", approvals+"- "+w.Line()+"\n"
		}
		c := &model.Session{
			ID: "a", User: rapid.SampledFrom([]string{"", "a", "ab", "b", "z"}).Draw(t, "user"),
			Address: rapid.SampledFrom([]string{"", "10.0.0.1:5", "10.0.0.9:5", "[fd00::1]:5", "10.9.0.1:5"}).Draw(t, "address"),
		}
		c.Anonymous = c.User == "" && rapid.Bool().Draw(t, "anonymous")
		p := parsed(t, clients)
		best := Differs
		for _, e := range p.Clients {
			best = min(best, e.Fit(c))
		}
		require.Equal(t, best, p.Identify(c).Fit)

		p = parsed(t, approvals)
		filter := filters.Draw(t, "held")
		covering := slices.DeleteFunc(slices.Clone(p.Wildcards), func(w WildcardEntry) bool {
			return max(loginFit(w.Username, c), w.covers(c, topic.Path(filter))) == Differs
		})
		require.Len(t, p.Covering(c, filter, time.Time{}), len(covering))
	})
}

func TestLinesReadBackAsWritten(t *testing.T) {
	text := rapid.OneOf(textOf("an1e. -*#:,{}'\"\\ä\t", 6), rapid.SampledFrom([]string{"null", "No", "007", "1e3", ".inf"}))
	rapid.Check(t, func(t *rapid.T) {
		e := ClientEntry{ID: "x" + text.Draw(t, "id"), Username: text.Draw(t, "login"), Owner: text.Draw(t, "owner"), Required: No}
		require.Equal(t, []ClientEntry{e}, parsed(t, "clients:\n  - "+e.Line()).Clients)
	})
}

func TestLoginsAndAddressesInAClientList(t *testing.T) {
	p := New()
	require.NoError(t, p.AddClients([]byte("ID;User name;Address\na;x;10.0.0.7/24\na;y;[FD00::1]\nb;;DHCP\n")))
	require.Equal(t, parsed(t, `clients: [{id: a, username: x, address: 10.0.0.0/24}, {id: a, username: y, address: "fd00::1"}, {id: b}]`).Clients, p.Clients)
	p = New()
	require.NoError(t, p.AddClients([]byte("id,address\na,3 Mill Road\nb,17\n")), "it is no network address")
	require.Equal(t, []ClientEntry{{ID: "a"}, {ID: "b"}}, p.Clients)
	require.ErrorContains(t, New().AddClients([]byte("id,address\na,10.0.0.1\nb,10.0.0.300\n")), `line 3: "10.0.0.300" is not an address`)
	_, err := Parse([]byte("clients:\n  - {id: a, address: plc.example}"), ruleIDs)
	require.ErrorContains(t, err, `line 2: "plc.example" is not an address`)
}

func TestRenewalChangesOnlyTheValues(t *testing.T) {
	w := WildcardEntry{Client: "n_*", Filter: "a/#", Owner: "Müller", Purpose: "Flows", Expires: Date(time.Date(2099, 6, 30, 0, 0, 0, 0, time.UTC))}
	for _, marked := range []string{
		"# top\nwildcards:\n  - client: n_*  # random\n    filter: a/#\n    expires:   «30 June 2020|2099-06-30»   # ask first\n    owner: Müller\n    purpose: Flows\n\nsite: A\n",
		"wildcards:\r\n- {client: b, filter: b}\r\n- {client: \"n_*\", owner: Müller, filter: \"a/#\", Expires: «'2020-01-01'|2099-06-30», purpose: Flows} # x\r\n",
		"wildcards: [{client: \"n_*\", filter: \"a/#\", owner: Müller, purpose: Flows«|, expires: 2099-06-30» }]\n",
		"wildcards:\n  - client: n_*\n    filter: a/#\n    owner:«| \"Müller\"» # who?\n«|    purpose: \"Flows\"\n    expires: 2099-06-30\n»  - {client: b, filter: b}\n",
	} {
		got, err := AddApproval([]byte(edited.ReplaceAllString(marked, "$1")), w, ruleIDs)
		require.NoError(t, err, marked)
		require.Equal(t, edited.ReplaceAllString(marked, "$2"), string(got))
	}
}

var edited = regexp.MustCompile(`«([^|]*)\|([^»]*)»`)

func BenchmarkAnnotate(b *testing.B) {
	const clients = 100_000
	s := &model.Snapshot{}
	for i := range clients {
		id := fmt.Sprintf("dev-%06d-x", i)
		s.Clients = append(s.Clients, model.Client{Session: &model.Session{ID: id, User: id}})
		s.Subscriptions = append(s.Subscriptions, model.Subscription{Holding: &model.Holding{Client: id, Filter: fmt.Sprintf("cmd/%06d/#", i%10_000)}})
	}
	for name, add := range map[string]func(p *Policy, n string){
		"approvals of one pattern": func(p *Policy, n string) {
			p.Wildcards = append(p.Wildcards, WildcardEntry{Client: "dev-*", Filter: "cmd/" + n + "/#"})
		},
		"prefixes": func(p *Policy, n string) { p.Clients = append(p.Clients, ClientEntry{ID: "dev-" + n + "-*"}) },
		"middles":  func(p *Policy, n string) { p.Clients = append(p.Clients, ClientEntry{ID: "*-" + n + "-*"}) },
		"logins": func(p *Policy, n string) {
			p.Clients = append(p.Clients, ClientEntry{ID: AnyID, Username: "dev-" + n + "-x"})
			p.Wildcards = append(p.Wildcards, WildcardEntry{Client: AnyID, Username: "dev-" + n + "-x", Filter: "cmd/#"})
		},
	} {
		for _, entries := range []int{100, 100_000} {
			p := New()
			for i := range entries {
				add(p, fmt.Sprintf("%06d", i))
			}
			p.index()
			b.Run(fmt.Sprint(name, "/", entries), func(b *testing.B) {
				for b.Loop() {
					p.Annotate(s)
				}
			})
		}
	}
}
