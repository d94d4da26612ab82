//go:build unix

package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
)

func TestABrokerThatRestoresAnOlderDatabase(t *testing.T) {
	t.Parallel()
	s := startSite(t, "log_type all", "persistence true")
	resume := func() *bt.Client {
		return bt.ConnectAs(t, s.Address, bt.Login{ID: "hmi-1", V311: true, Persistent: true})
	}
	hmi := resume().Subscribe("site/#", 0)
	s.save()
	hmi.Unsubscribe("site/#")
	hmi.Subscribe("site/a/state", 0)
	s.Signal(os.Kill)
	s.Stop()
	s.Run(t)
	s.connect()
	resume()
	o := s.audit("--log", s.Log)
	o.requireGap(t, model.BrokerCrashed)
	o.requireGap(t, model.UnexplainedDelivery)
	o.requireIncomplete(t, "broad-filter", "hmi-1")
}

func TestAFilterSwappedJustAfterATree(t *testing.T) {
	t.Parallel()
	s := startSite(t, "connection_messages true")
	tree := s.tree()
	s.swapFilter()
	o := s.audit("--snapshot", tree, "--log", s.Log)
	o.requireIncomplete(t, "broad-filter", "no subscribe lines", "`log_type subscribe`")
	require.NotContains(t, o.check("broad-filter").Reason, "--log", "it was given")
}

func TestACopyOfAnOldDatabaseIsNotNew(t *testing.T) {
	t.Parallel()
	s := startEmptySite(t, "persistence true")
	laptop := bt.ConnectAs(t, s.Address, bt.Login{ID: "laptop", V311: true, Persistent: true}).Subscribe("site/a/state", 0)
	old := readFile(t, s.save())
	laptop.Unsubscribe("site/a/state")
	laptop.Subscribe("site/#", 0)
	o := s.audit("--snapshot", bt.WriteFile(t, "mosquitto.db", old))
	o.requireIncomplete(t, "broad-filter", "--log FILE")
}

func TestATreeTakenAfterSubscribeLoggingBegan(t *testing.T) {
	t.Parallel()
	s := startSite(t, "connection_messages true")
	s.swapFilter()
	s.reloadWith(bt.LogSubscribes)
	bt.Connect(t, s.Address, "hmi-1").Subscribe("site/a/state", 0)
	evidence := []string{"--snapshot", s.tree(), "--log", s.Log}
	startAudit(t, evidence...).outcome().requireLaptopFound(t)
	s.audit(evidence...).requireLaptopFound(t)
}
