package run

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/history"
	"mqttaudit/internal/model"
	"mqttaudit/internal/sockets"
	bt "mqttaudit/internal/testkit/brokertest"
	"mqttaudit/probe"
)

func socketsOf(m *bt.Mosquitto) *sockets.Place {
	return &sockets.Place{Listeners: []sockets.Listener{{Port: uint16(m.Port)}}}
}

// busySite has a gateway, a panel that takes a tenth of what that publishes, and the laptop that it returns.
func busySite(t *testing.T, m *bt.Mosquitto) *bt.Client {
	topics := append(slices.Repeat([]string{"site/line-1/press/telemetry/temperature"}, 9), "site/line-2/press/state")
	bt.Connect(t, m.Address, "panel").Subscribe("site/line-2/press/state", 0)
	laptop := bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 0)
	bt.Connect(t, m.Address, "gateway").Repeat(0, topics...)
	return laptop
}

func broadClients(r *model.Result) (names []string) {
	for _, f := range r.Findings {
		if f.Rule == "broad-filter" {
			names = append(names, f.Client)
		}
	}
	return names
}

func TestBytesAloneFindTheLaptop(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	laptop := busySite(t, m)
	for name, logs := range map[string][]string{laptop.Address(): nil, "laptop": {m.Log}} {
		r := startRun(t, Config{Evidence: Evidence{Sockets: socketsOf(m), Logs: logs}, Live: true})
		bt.Until(t, "a finding", func() bool { return broadClients(r.Result()) != nil })
		result := r.Finish()
		require.Equal(t, []string{name}, broadClients(result))
		require.Len(t, result.Clients, 3)
		require.False(t, result.Coverage.Subscriptions.Complete)
	}
}

func TestSocketsLeaveAGoodLogComplete(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	busySite(t, m)
	healthCheck, err := net.Dial("tcp", m.Address)
	require.NoError(t, err)
	defer healthCheck.Close()
	r := startRun(t, Config{
		Endpoint: endpointAt(t, m.Address), Branches: []string{"#"}, Live: true,
		Evidence: Evidence{Sockets: socketsOf(m), Logs: []string{m.Log}},
	})
	for began := time.Now(); time.Since(began) < 5*time.Second; time.Sleep(50 * time.Millisecond) { // past every grace
		bt.Connect(t, m.Address, "brief").Close()
		for _, c := range r.Result().Clients {
			require.NotEmpty(t, c.ID, c.Address)
		}
	}
	bt.Until(t, "complete lists", func() bool { return r.Result().Coverage.Subscriptions.Complete })
	result := r.Finish()
	require.NotContains(t, gapCodes(result), model.UnknownConnection)
	require.NotNil(t, result.Client("laptop").Socket.SentRate)
}

func TestHistoryOutlastsTheLog(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	laptop := bt.Connect(t, m.Address, "laptop").Subscribe("site/#", 1)
	path := filepath.Join(t.TempDir(), "history.db")
	audit := func(e *probe.Endpoint, until func(*model.Result) bool) *model.Result {
		recorder, err := history.Open(path, history.Options{Broker: m.Address})
		require.NoError(t, err)
		remembered, err := recorder.Connections()
		require.NoError(t, err)
		r := startRun(t, Config{
			Endpoint: e, Branches: []string{"#"}, Live: true, Remembered: remembered,
			Evidence: Evidence{Sockets: socketsOf(m), Logs: []string{m.Log}},
		})
		bt.Until(t, "the evidence", func() bool { return until(r.Result()) })
		result := r.Finish()
		recorder.Observe(result, nil)
		require.NoError(t, recorder.Close())
		return result
	}
	atOnce := func(*model.Result) bool { return true }
	audit(nil, atOnce)
	require.NoError(t, os.Rename(m.Log, filepath.Join(t.TempDir(), "rotated")))
	m.Signal(syscall.SIGHUP)
	bt.Until(t, "a new log", func() bool { return exists(m.Log) })
	bt.Connect(t, m.Address, "panel")

	for range 2 { // what is recalled is remembered again
		result := audit(endpointAt(t, m.Address), func(r *model.Result) bool { return r.Coverage.Clients.Complete })
		require.Equal(t, []string{"laptop"}, broadClients(result))
		require.False(t, result.Coverage.Subscriptions.Complete)
		i := slices.IndexFunc(result.Subscriptions, func(s model.Subscription) bool { return s.Client == "laptop" })
		require.True(t, result.Subscriptions[i].Presumed)
	}

	laptop.Close()
	m.AwaitLog(t, "Client laptop", 1)
	require.Empty(t, broadClients(audit(nil, atOnce)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
