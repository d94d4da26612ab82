package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/config"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/report"
	bt "mqttaudit/internal/testkit/brokertest"
)

// released copies a file of the first release, and returns the copy's path.
func released(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "released", name))
	require.NoError(t, err)
	return bt.WriteFile(t, name, string(data))
}

func releasedJSON(t *testing.T, name string) (value map[string]any) {
	data, err := os.ReadFile(released(t, name))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

// requireKept fails unless every field of old is in now with the same value. Fields may be added.
func requireKept(t *testing.T, path string, old, now any) {
	t.Helper()
	require.IsType(t, old, now, path)
	switch old := old.(type) {
	case map[string]any:
		fields := now.(map[string]any)
		for name, value := range old {
			kept, present := fields[name]
			require.True(t, present, "%s.%s is lost", path, name)
			requireKept(t, path+"."+name, value, kept)
		}
	case []any:
		items := now.([]any)
		require.Len(t, items, len(old), path)
		for i := range old {
			requireKept(t, fmt.Sprintf("%s[%d]", path, i), old[i], items[i])
		}
	default:
		require.Equal(t, old, now, path)
	}
}

// laterLog has the site an hour after the released audits. Its own clock keeps
// the history from expiring, whenever the test runs.
func laterLog(t *testing.T) string {
	at := time.Date(2027, 1, 2, 16, 5, 0, 0, time.UTC).Unix()
	return bt.WriteFile(t, "broker.log", fmt.Sprintf(`%[1]d: New client connected from 127.0.0.1:5 as laptop (p2, c1, k60).
%[1]d: laptop 0 site/#
%[1]d: New client connected from 127.0.0.1:6 as historian-1 (p2, c0, k60).
%[1]d: historian-1 1 site/+/telemetry/#
`, at))
}

func TestReleasedPoliciesOpen(t *testing.T) {
	t.Parallel()
	path := released(t, "mqttaudit.yaml")
	site, err := config.PolicyFile(path).Load()
	require.NoError(t, err)
	const owner = "OT data team"
	require.Equal(t, "Plant A", site.Site)
	require.Equal(t, policy.List{"site/#", "spBv1.0/#"}, site.Settings.Branches)
	require.Equal(t, releasedJSON(t, "clear.json")["broker"].(map[string]any)["url"], site.Settings.Broker)
	require.Equal(t, []policy.ClientEntry{
		{ID: "gw-a", Role: policy.Gateway, Owner: owner},
		{ID: "historian-1", Role: policy.Historian, Owner: owner},
		{ID: "hmi-1", Role: policy.HMI, Owner: owner},
	}, site.Clients)
	require.Equal(t, []policy.WildcardEntry{{
		Client: "historian-1", Filter: "site/+/telemetry/#", Owner: owner, Purpose: "Process record",
		MaxRate: 3000, Expires: policy.Date(time.Date(2099, 6, 30, 0, 0, 0, 0, time.UTC)),
	}}, site.Wildcards)

	confirmed := startAudit(t, "--policy", path, "--no-broker", "--log", laterLog(t)).outcome()
	require.Equal(t, []string{"warning unknown-client laptop "}, confirmed.findings("unknown-client"))
	require.Equal(t, owner, confirmed.Client("historian-1").Owner)
	starter := startAudit(t, "--policy", released(t, "starter.yaml"), "--no-broker", "--log", laterLog(t)).outcome()
	require.Empty(t, starter.Client("historian-1").Owner)
}

func TestReleasedResultsOpenWhole(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"clear": 0, "findings": 1} {
		t.Run(name, func(t *testing.T) {
			path := released(t, name+".json")
			again, got := decode[map[string]any](start(t, "report", path, "--format", "json"))
			require.Equal(t, code, got)
			require.Equal(t, name, again["outcome"])
			requireKept(t, "result", releasedJSON(t, name+".json"), again)

			for _, format := range report.Audit.Names() {
				p := start(t, "report", path, "--format", format)
				require.Equal(t, code, p.wait(), p.stderr.String())
				want := "historian-1"
				if format == "junit" {
					want = "historian-qos0"
				}
				require.Contains(t, p.stdout.String(), want, format)
			}
		})
	}
}

func TestReleasedResultsCanBeJudgedAgain(t *testing.T) {
	t.Parallel()
	judge := func(name, policyPath string) outcome {
		return start(t, "report", released(t, name), "--policy", policyPath, "--format", "json").outcome()
	}
	own := released(t, "mqttaudit.yaml")
	allClear := judge("clear.json", own)
	require.Empty(t, allClear.findings(coreRules...))
	for _, rule := range coreRules {
		require.True(t, allClear.check(rule).Complete, rule)
	}

	saved := start(t, "report", released(t, "findings.json"), "--format", "json").outcome()
	judged := judge("findings.json", own)
	require.Equal(t, saved.held(), judged.held())
	require.Equal(t, saved.Totals, judged.Totals)
	require.Equal(t, saved.Coverage.Gaps, judged.Coverage.Gaps)
	identities := func(o outcome) (list []string) {
		for _, f := range o.Findings {
			list = append(list, f.Rule+" "+f.Client+" "+f.Filter)
		}
		return list
	}
	require.Subset(t, identities(judged), identities(saved))

	lenient := judge("findings.json", bt.WriteFile(t, "p.yaml", `clients: [{id: "*"}]`))
	require.Empty(t, lenient.findings("unknown-client"))
	require.Len(t, saved.findings("unknown-client"), 2)
}

func TestReleasedFilesReviewAsTheyDid(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"review-results.json": {released(t, "clear.json"), released(t, "findings.json")},
		"review-history.json": {"--history", released(t, "history.db"), "--since", "36500d"},
	} {
		p := command(t, append([]string{"review", "--format", "json"}, args...)...)
		p.cmd.Env = append(os.Environ(), "TZ=UTC")
		require.NoError(t, p.cmd.Start())
		now, code := decode[map[string]any](p)
		require.Zero(t, code)
		old := releasedJSON(t, name)
		// The rest of a review depends on today's date.
		requireKept(t, name+" changes", old["changes"], now["changes"])
		requireKept(t, name+" wildcards", old["wildcards"], now["wildcards"])
	}
}

func TestAReleasedHistoryTakesAFurtherRun(t *testing.T) {
	t.Parallel()
	path := released(t, "history.db")
	o := startAudit(t, "--policy", released(t, "mqttaudit.yaml"), "--no-broker", "--log", laterLog(t), "--history", path).outcome()
	require.Equal(t, 1, o.code)
	since := map[string]string{}
	for _, sub := range o.Subscriptions {
		since[sub.Client] = sub.Since.UTC().Format(time.TimeOnly)
	}
	require.Equal(t, map[string]string{"historian-1": "15:05:04", "laptop": "15:05:11"}, since)

	rates := func(review map[string]any) map[string]any {
		byFilter := map[string]any{}
		for _, item := range review["wildcards"].([]any) {
			wildcard := item.(map[string]any)
			byFilter[wildcard["filter"].(string)] = wildcard["rate"]
		}
		return byFilter
	}
	after, _ := decode[map[string]any](start(t, "review", "--history", path, "--since", "36500d", "--format", "json"))
	require.Equal(t, rates(releasedJSON(t, "review-history.json")), rates(after))
}
