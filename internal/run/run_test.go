package run

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/address"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/probe"
	"mqttaudit/sysreader"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // these tests mostly wait for brokers
	os.Exit(m.Run())
}

func endpointAt(t *testing.T, hostAndPort string) *probe.Endpoint {
	u, err := address.Parse(hostAndPort)
	require.NoError(t, err)
	return &probe.Endpoint{URL: u, Protocol: probe.Auto}
}

func newRun(t *testing.T, c Config) *Run {
	c.Policy, c.Notice = policy.New(), t.Logf
	r := New(c)
	t.Cleanup(r.Close)
	return r
}

func startRun(t *testing.T, c Config) *Run {
	r := newRun(t, c)
	require.NoError(t, r.Start(t.Context()))
	return r
}

const laptopLog = "1700000000: New client connected from 10.0.0.7:5000 as laptop (p2, c1, k60).\n1700000000: laptop 0 site/#\n" +
	"1700090000: mosquitto version 2.0.11 terminating\n"

func gapCodes(r *model.Result) (codes []model.GapCode) {
	for _, g := range r.Coverage.Gaps {
		codes = append(codes, g.Code)
	}
	return codes
}

func TestFilesAreJudgedOnTheirOwnClock(t *testing.T) {
	result := startRun(t, Config{Evidence: Evidence{Logs: []string{bt.WriteFile(t, "m.log", laptopLog)}}}).Finish()
	require.Equal(t, 25*time.Hour, result.End.Sub(result.Start))
	require.Equal(t, "laptop has held site/# for 25h (limit 24h)", result.Findings[0].Message)
	require.False(t, result.Coverage.Subscriptions.Complete)
}

func TestAFailedSourceIsAGapUnlessItIsAllThereIs(t *testing.T) {
	e := Evidence{Snapshots: []string{"missing.db"}}
	require.ErrorContains(t, newRun(t, Config{Evidence: e}).Start(t.Context()), "missing.db")

	e.Logs = []string{bt.WriteFile(t, "m.log", laptopLog)}
	result := startRun(t, Config{Evidence: e}).Finish()
	require.Equal(t, []model.GapCode{model.SourceFailed}, gapCodes(result))
	require.Equal(t, []string{"log m.log"}, result.Coverage.Sources)

	e.API = &sysreader.APIOptions{URL: "mqtt://127.0.0.1"}
	require.ErrorContains(t, newRun(t, Config{Evidence: e}).Start(t.Context()), "the API address")
}

func TestALogWithoutTheAuditorInItVouchesForNothing(t *testing.T) {
	t.Parallel()
	broker := new(bt.Script)
	log := Evidence{Logs: []string{bt.WriteFile(t, "m.log", laptopLog)}}
	result := startRun(t, Config{Endpoint: endpointAt(t, broker.Start(t)), Branches: []string{"#"}, Evidence: log, Live: true}).Finish()
	require.Equal(t, []model.GapCode{model.NeverMarked}, gapCodes(result))
	require.False(t, result.Coverage.Connects.Complete)
}

func TestConnectCanBeTriedAgainWithoutLosingTheEvidence(t *testing.T) {
	t.Parallel()
	e := endpointAt(t, bt.Loopback(bt.FreePort(t)))
	r := newRun(t, Config{Endpoint: e, Branches: []string{"#"}, Evidence: Evidence{Logs: []string{bt.WriteFile(t, "m.log", laptopLog)}}, Live: true})
	require.NoError(t, r.Load(t.Context()))
	require.True(t, probe.IsTemporary(r.Connect(t.Context())))

	*e.URL = *endpointAt(t, new(bt.Script).Start(t)).URL
	require.NoError(t, r.Connect(t.Context()))
	result := r.Result()
	require.NotNil(t, result.Client("laptop"))
	require.ElementsMatch(t, []string{"log m.log", "$SYS", "probe"}, result.Coverage.Sources)
}

func TestAnotherClientsIDIsNeverUsed(t *testing.T) {
	broker := new(bt.Script)
	e := endpointAt(t, broker.Start(t))
	e.ClientID = "laptop"
	r := newRun(t, Config{Endpoint: e, Evidence: Evidence{Logs: []string{bt.WriteFile(t, "m.log", laptopLog)}}, Live: true})
	require.ErrorContains(t, r.Start(t.Context()), "has a session on the broker")
	require.Zero(t, broker.Seen())
}

func TestAResultStaysAsItWas(t *testing.T) {
	t.Parallel()
	broker := new(bt.Script)
	r := startRun(t, Config{Endpoint: endpointAt(t, broker.Start(t)), Branches: []string{"site/#"}, Live: true})
	counted := func(n uint64) (result *model.Result) {
		broker.Publish("site/a", "1")
		bt.Until(t, "the message", func() bool {
			result = r.Result()
			return result.Totals.Messages >= n
		})
		return result
	}
	first := counted(1)
	messages := first.Topics[0].Messages
	require.Greater(t, counted(messages + 1).Topics[0].Messages, messages)
	require.Equal(t, messages, first.Topics[0].Messages)
}
