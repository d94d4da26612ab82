package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestApprovalKeepsCommentsAndOrder(t *testing.T) {
	approval := WildcardEntry{Client: `dash "7"`, Filter: "$share/g/site/#", Owner: "Müller", Purpose: "KPI: #1", Expires: Date(time.Date(2099, 6, 30, 0, 0, 0, 0, time.UTC))}
	const block = "  - client: \"dash \\\"7\\\"\"\n    filter: \"site/#\"\n    owner: \"Müller\"\n    purpose: \"KPI: #1\"\n    expires: 2099-06-30\n"
	const flow = `{client: "dash \"7\"", filter: "site/#", owner: "Müller", purpose: "KPI: #1", expires: 2099-06-30}`
	for marked, entry := range map[string]string{
		"|":                 "wildcards:\n" + block,
		"# top\nsite: A\n|": "wildcards:\n" + block,
		"wildcards:   # register\n|#  - client: x\n\n# limits\nlimits: {}\n":                                   block,
		"Wildcards:\n  - client: a   # why\n    filter: b\n    # more\n|\n# limits\nlimits:\n  busy_rate: 1\n": block,
		"wildcards:\n- client: a\n  filter: b\n|":                                                              strings.ReplaceAll(block[2:], "\n  ", "\n"),
		"wildcards: [|]  # none yet\n":                                                                         flow,
		"wildcards: [{client: ä, filter: b}|]\nsite: A\n":                                                      ", " + flow,
		"site: A\r\nwildcards:\r\n|":                                                                           strings.ReplaceAll(block, "\n", "\r\n"),
	} {
		got, err := AddApproval([]byte(strings.Replace(marked, "|", "", 1)), approval, ruleIDs)
		require.NoError(t, err, marked)
		require.Equal(t, strings.Replace(marked, "|", entry, 1), string(got))
	}

	_, err := AddApproval([]byte("{site: A}"), approval, ruleIDs)
	require.ErrorContains(t, err, "by hand")
	_, err = AddApproval(nil, WildcardEntry{Client: "a", Filter: "#", Owner: "OT"}, ruleIDs)
	require.ErrorContains(t, err, "names no purpose")
	_, err = AddClient(nil, ClientEntry{ID: "*"}, ruleIDs)
	require.ErrorContains(t, err, "pattern")
}

func TestClientListAsPeopleSaveIt(t *testing.T) {
	const clean = "id,role,owner\nhist-1,historian,Müller\n007,,\n\"a,b\",hmi,OT\n"
	want := []ClientEntry{{ID: "hist-1", Role: Historian, Owner: "Müller"}, {ID: "007"}, {ID: "a,b", Role: HMI, Owner: "OT"}}
	for name, text := range map[string]string{
		"clean":        clean,
		"Excel UTF-8":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"code block":   "```csv\n" + clean + "```\n",
		"Excel ANSI":   strings.ReplaceAll(clean, "ü", "\xfc"),
		"late accent":  strings.Repeat("x", 2000) + "\n" + clean,
		"semicolons":   "sep=;\nDevice list, Plant A;;\n;;\nNo.;Client ID;Role;OWNER\n1; hist-1 ;Historian;Müller\n;;;\n2;=\"007\"\n3;a,b;HMI;OT;\n",
		"tabs":         "Owner\tID\tMQTT Client-ID\tRole\nMüller\t1\thist-1\thistorian\n\t2\t007\t\nOT\t3\ta,b\thmi\nOT\t4\t\tPLC\n",
		"typed":        "id, role, owner\nhist-1, historian, Müller\n\n007\n\"a,b\", hmi, OT\nid, role, owner\n007\n",
		"a long notes": "id,role,owner,notes\nhist-1,historian,Müller,\"5\"\" screen\nleft\"\n007,,,7\" screen\n\"a,b\",hmi,OT,\n",
	} {
		p := New()
		require.NoError(t, p.AddClients([]byte(text)), name)
		require.Equal(t, want, p.Clients, name)
		require.NotNil(t, p.Entry("007"))
	}
	for text, cause := range map[string]string{
		"name,role\na,hmi":                           "no header row",
		"id,role\na,hmi\nb,plc":                      `line 3: "plc" is not a role`,
		"id,role\na,hmi\na,historian":                "line 3: \"a\" is listed twice",
		"id\n3,52656E+14":                            "rounded",
		"id,role,owner\na,hmi,\"OT\nb,hmi,OT\nc,,\n": "line 2: a quote is not closed",
		"PK\x03\x04":                                 "save the sheet as CSV",
	} {
		require.ErrorContains(t, New().AddClients([]byte(strings.Replace(text, "id\n3,", "id;role\n3,", 1))), cause, text)
	}
}

func FuzzClientList(f *testing.F) {
	f.Add("Title\nid;role\na;hmi\n\"b\";")
	f.Fuzz(func(t *testing.T, text string) {
		if p := New(); p.AddClients([]byte(text)) == nil {
			for _, c := range p.Clients {
				require.NotNil(t, p.Entry(c.ID))
			}
		}
	})
}
