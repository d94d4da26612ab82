package serve

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/rates"
)

const (
	alertsFile     = "../../packaging/alerts.yaml"
	alertTestsFile = "../../packaging/alerts_test.yaml"
	dashboardFile  = "../../packaging/dashboard.json"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command(bt.Need(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// everyMetric is a scrape of an audit in which everything is known.
func everyMetric(t *testing.T) string {
	r := &model.Result{
		Checks:   []model.Check{{Rule: "bridge-down", Core: true, Complete: true}},
		Findings: []model.Finding{{Rule: "bridge-down", Severity: model.Error, Client: "edge", Explains: []model.Consequence{{Rule: "silent-branch"}}}},
	}
	complete := model.Visibility{Complete: true}
	r.Coverage = model.Coverage{
		Clients: complete, Subscriptions: complete, UnseenClients: new(0), UnseenSubscriptions: new(0), FanOut: new(2.0),
		Gaps: []model.Gap{{Kind: model.GapLimit}},
	}
	r.Totals.Seconds, r.Branches = 60, []model.Branch{{Filter: "site/#", Measured: true}}
	r.Bridges = []model.Bridge{{Name: "edge", Up: new(false)}}
	r.Arrivals = []rates.Arrival{{Filter: "site/b/#"}}
	r.Subscriptions = []model.Subscription{{
		Holding: &model.Holding{Client: "historian", Filter: "site/#"}, Load: &rates.Load{}, DeliveredRate: new(1.0),
		Approval: &model.Approval{Owner: "Ann", MaxRate: 10, Expires: time.Now()},
	}}
	_, body := get(New(Status{Result: r, HistoryOK: new(true)}), "/metrics")
	return body
}

func TestPromtoolAcceptsEveryMetric(t *testing.T) {
	promtool(t, everyMetric(t), "check", "metrics")
}

func TestAlertsFire(t *testing.T) {
	promtool(t, "", "test", "rules", alertTestsFile)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alertsFile), -1) {
		require.Contains(t, read(t, alertTestsFile), `"`+alert[1]+`"`, "each alert has a case")
	}
}

func TestAlertsAndDashboardNameOnlyWhatIsExported(t *testing.T) {
	scrape := everyMetric(t)
	selector, matcher := regexp.MustCompile(`(mqttaudit_\w+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)[=!]`)
	for _, file := range []string{alertsFile, dashboardFile} {
		uses := selector.FindAllStringSubmatch(read(t, file), -1)
		require.NotEmpty(t, uses)
		for _, use := range uses {
			series := regexp.MustCompile(`(?m)^` + use[1] + `[{ ].*`).FindString(scrape)
			require.NotEmpty(t, series, "%s names %s", file, use[1])
			for _, label := range matcher.FindAllStringSubmatch(use[2], -1) {
				if label[1] != "instance" { // Prometheus adds that
					require.Contains(t, series, label[1]+`="`, "%s has %s", file, use[0])
				}
			}
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets)
		for _, target := range panel.Targets {
			rules = append(rules, map[string]string{"record": "query", "expr": strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")})
		}
	}
	file, err := yaml.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	promtool(t, "", "check", "rules", "--lint=none", bt.WriteFile(t, "rules.yaml", string(file)))
}
