package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

func get(s *Server, path string) (int, string) {
	w := httptest.NewRecorder()
	s.HTTP().Handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, w.Body.String()
}

func metrics(t *testing.T, r *model.Result) string {
	code, body := get(New(Status{Result: r, Waiting: "connecting"}), "/metrics")
	require.Equal(t, http.StatusOK, code, body)
	return body
}

func TestAddressIsLoopbackUnlessAHostIsNamed(t *testing.T) {
	for listen, want := range map[string]string{
		"9883": "127.0.0.1:9883", ":9883": "127.0.0.1:9883", "0.0.0.0:9883": "0.0.0.0:9883", "[::1]:9883": "[::1]:9883", "host": "", "70000": "", "a:b:c": "",
	} {
		got, err := Address(listen)
		require.Equal(t, want, got)
		require.Equal(t, want == "", err != nil)
	}
}

func TestUnknownIsAbsent(t *testing.T) {
	require.Contains(t, metrics(t, nil), "mqttaudit_broker_up 0")
	r := &model.Result{Checks: []model.Check{{Rule: "blind", Core: true}, {Rule: "seeing", Complete: true}}}
	body := metrics(t, r)
	require.Contains(t, body, `mqttaudit_check_complete{core="true",rule="blind"} 0`)
	require.Contains(t, body, `mqttaudit_findings{rule="seeing",severity="error"} 0`)
	require.NotRegexp(t, `findings\{rule="blind"|unseen_|known_|fan_out|messages_total|history_write`, body)
	require.NotRegexp(t, `(?m)^[^m#]`, body, "every name has the prefix")

	r.Broker.Offline = "closed"
	require.NotContains(t, metrics(t, r), "mqttaudit_findings")
	code, _ := get(New(Status{Result: r}), "/healthz")
	require.Equal(t, http.StatusServiceUnavailable, code)
}

func TestLabelsAreBoundedAndDistinct(t *testing.T) {
	long := strings.Repeat("é", 30000)
	names := []string{"\x1b[2J", `\x1b[2J`, "\xff", "\xfe", "a\"} 1\nfake 1", long + "1", long + "2"}
	for i := range 500 {
		names = append(names, fmt.Sprint("dash-", i))
	}
	r := new(model.Result)
	for _, name := range names {
		r.Subscriptions = append(r.Subscriptions, model.Subscription{Holding: &model.Holding{Client: name, Filter: "#"}, Load: &rates.Load{}})
	}
	body := metrics(t, r)
	require.Equal(t, maxWildcards, strings.Count(body, "\nmqttaudit_wildcard_messages_per_second{"))
	require.Contains(t, body, "mqttaudit_wildcards_omitted 407")
	require.NotRegexp(t, "\x1b|\nfake|(?m)^.{400}", body)
}

func TestJournal(t *testing.T) {
	var lines []string
	j := Journal{Log: func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }}
	note := func(complete bool, clients ...string) []string {
		r := &model.Result{Checks: []model.Check{{Rule: "rule", Complete: complete}}}
		for _, c := range clients {
			r.Findings = append(r.Findings, model.Finding{Rule: "rule", Severity: model.Error, Client: c, Message: c + " is wrong"})
		}
		lines = nil
		j.Note(r)
		return lines
	}
	require.Equal(t, []string{"new error rule: a is wrong", `new error rule: \x1b is wrong`}, note(true, "a", "\x1b"))
	require.Empty(t, note(true, "a", "\x1b"))
	require.Equal(t, []string{`cleared rule \x1b`}, note(true, "a"))
	require.Equal(t, []string{"cleared or out of sight: rule a"}, note(false))

	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprint(i, strings.Repeat("x", 1000)))
	}
	require.Len(t, note(true, many...), maxLines+1)
	require.Less(t, len(lines[0]), maxLine+4)
}

func TestOutcomeIsIncompleteUntilTheBrokerIsReached(t *testing.T) {
	body := metrics(t, nil)
	require.Contains(t, body, `mqttaudit_outcome{outcome="incomplete"} 1`)
	require.Contains(t, body, `mqttaudit_outcome{outcome="clear"} 0`)
}

func TestJournalFollowsTheOutcome(t *testing.T) {
	var lines []string
	j := Journal{Log: func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }}
	for _, offline := range []string{"", "", "closed", "closed", ""} {
		r := &model.Result{Checks: []model.Check{{Rule: "rule", Core: true, Complete: true}}}
		r.Broker.Offline = offline
		j.Note(r.FailingOn(model.Warning))
	}
	const allClear = "outcome: Clear: no findings; every core check is complete"
	require.Equal(t, []string{
		allClear, "lost the broker (closed)", "outcome: Incomplete: no findings; the broker is lost", "connected to the broker again", allClear,
	}, lines)
}

func TestJournalClearsFindingsInOneOrder(t *testing.T) {
	for range 20 {
		var lines []string
		j := Journal{Log: func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }}
		j.Note(&model.Result{Findings: []model.Finding{{Rule: "b", Client: "x"}, {Rule: "a", Client: "y"}, {Rule: "a", Client: "x"}}})
		j.Note(&model.Result{Checks: []model.Check{{Rule: "a", Complete: true}, {Rule: "b", Complete: true}}})
		require.Equal(t, []string{"cleared a x", "cleared a y", "cleared b x"}, lines)
	}
}

func TestJournalNamesEachGapOnce(t *testing.T) {
	var lines []string
	j := Journal{Log: func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }}
	note := func(gaps ...model.Gap) []string {
		lines = nil
		j.Note(&model.Result{Snapshot: model.Snapshot{Coverage: model.Coverage{Gaps: gaps}}})
		return lines
	}
	stopped := model.Gap{Source: "log m.log", Code: model.MarkMissing, Detail: "it has stopped"}
	said := []string{"new gap: log m.log: it has stopped"}
	require.Equal(t, said, note(stopped))
	require.Empty(t, note(stopped, model.Gap{Source: "probe", Code: model.Disconnected}))
	require.Empty(t, note())
	require.Equal(t, said, note(stopped), "it has stopped again")
}

func TestJournalSaysWhatElseACheckLacks(t *testing.T) {
	var lines []string
	j := Journal{Log: func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }}
	r := &model.Result{Checks: []model.Check{{Rule: "rule", Core: true, Reason: "Refusals are not in sight."}}}
	complete := model.Visibility{Complete: true}
	r.Coverage = model.Coverage{Summary: "Every client is in sight.", Clients: complete, Subscriptions: complete}
	j.Note(r)
	require.Equal(t, []string{"not fully checked: rule. Refusals are not in sight. " + model.SeeDoctor}, lines)
}

func TestFaultsOnTheDataPath(t *testing.T) {
	r := &model.Result{
		Checks: []model.Check{{Rule: "silent-branch", Complete: true, ToldUnder: []string{"bridge-down"}}},
		Findings: []model.Finding{
			{Rule: "bridge-down", Severity: model.Error, Client: "edge", Explains: []model.Consequence{{Rule: "silent-branch"}}},
		},
	}
	for i := range 2 * maxFindingsOfRule {
		twin := model.Finding{Rule: "missing-client", Severity: model.Error, Client: fmt.Sprint("gw-", i)}
		r.Findings = append(r.Findings, twin, twin)
	}
	r.Bridges = []model.Bridge{{Name: "edge", Up: new(false)}, {Name: "lazy"}, {Name: "forged", Up: new(true), Unconfirmed: true}}
	r.Totals.Seconds, r.Branches = 60, []model.Branch{{Filter: "site/#", Measured: true}}
	r.Arrivals = []rates.Arrival{{Filter: "site/b/#", QuietSeconds: 42}, {Filter: "elsewhere/#", QuietSeconds: 60}}
	r.Subscriptions = []model.Subscription{
		{Holding: &model.Holding{Client: "historian", Filter: "#"}, DeliveredRate: new(0.0)}, {Holding: &model.Holding{Client: "hmi", Filter: "#"}},
	}
	body := metrics(t, r)
	for _, series := range []string{
		`finding_info{client="edge",filter="",rule="bridge-down",severity="error"} 1`, `findings_explained{rule="silent-branch"} 1`,
		`bridge_up{bridge="edge"} 0`, `expected_quiet_seconds{filter="site/b/#"} 42`,
		`wildcard_delivered_messages_per_second{client="historian",filter="#",owner=""} 0`,
	} {
		require.Contains(t, body, "mqttaudit_"+series)
	}
	require.Equal(t, maxFindingsOfRule, strings.Count(body, `rule="missing-client"`))
	require.NotRegexp(t, `lazy|forged|elsewhere|delivered.*hmi|_findings\{rule="silent-branch"`, body)
}

// stalled is a client that takes nothing until it is released.
type stalled struct {
	*httptest.ResponseRecorder
	reached func()
	release chan struct{}
}

func (s stalled) Write(data []byte) (int, error) {
	s.reached()
	<-s.release
	return s.ResponseRecorder.Write(data)
}

func TestAStalledClientHoldsUpNoOtherReport(t *testing.T) {
	s := New(Status{Result: &model.Result{Findings: make([]model.Finding, 2000)}})
	reached := make(chan struct{})
	slow := stalled{httptest.NewRecorder(), sync.OnceFunc(func() { close(reached) }), make(chan struct{})}
	var serving sync.WaitGroup
	serving.Go(func() { s.HTTP().Handler.ServeHTTP(slow, httptest.NewRequest(http.MethodGet, "/report.json", nil)) })
	<-reached
	code, body := get(s, "/report.json")
	close(slow.release)
	serving.Wait()
	require.Equal(t, http.StatusOK, code)
	require.Equal(t, 2000, strings.Count(body, `"severity"`))
	require.Equal(t, body, slow.Body.String())
}
