package sysreader

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

func (s *Sys) retain(topic, payload string) {
	s.Message(&wire.Publish{Topic: []byte(topic), Payload: []byte(payload), PayloadLen: uint32(len(payload)), Retain: true})
}

func listening() *Sys {
	s := NewSys(evidence.NewStore())
	s.Listening(true)
	return s
}

func refusalsIn(s *model.Snapshot) (out []string) {
	for _, r := range s.Refusals {
		out = append(out, r.Client+"|"+r.Filter)
	}
	return out
}

func TestEMQXEvents(t *testing.T) {
	var events []struct {
		Topic   string
		Payload json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(sample(t, "emqx/sys-events.constructed.json")), &events))
	sys := listening()
	sys.retain(events[0].Topic, string(events[0].Payload))
	require.Empty(t, snapshotNow(sys.store).Clients)
	for i, want := range [][]string{{"eng-laptop-7 online"}, {"eng-laptop-7 online", "eng-laptop-7|site/#|0"}, {"eng-laptop-7 online"}, nil} {
		sys.publish(events[i].Topic, string(events[i].Payload))
		s := snapshotNow(sys.store)
		require.Equal(t, want, append(states(s), held(s)...))
	}

	sys.retain("$SYS/brokers/emqx@a/version", "5.8.9")
	sys.publish("$SYS/brokers/emqx@a/clients/x/y/connected", `{"clientid":"x/y","username":null}`)
	sys.publish("$SYS/brokers/emqx@a/clients/x/y/disconnected", `{"clientid":"x/y","reason":"takenover"}`)
	sys.publish("$SYS/brokers/emqx@a/metrics/packets/subscribe/error", "0")
	s := snapshotNow(sys.store)
	require.Equal(t, []string{"x/y online"}, states(s))
	require.Equal(t, "emqx 5.8.9", s.Broker.Product+" "+s.Broker.Version)
	require.False(t, s.Coverage.Refusals.Complete || s.Coverage.Subscriptions.Complete)
}

func TestVerneMQCountsRefusalsOfAllNodes(t *testing.T) {
	sys := listening()
	sys.publish("$SYS/VerneMQ@a/mqtt/subscribe/auth/error", "1")
	sys.publish("$SYS/VerneMQ@a/mqtt/subscribe/auth/error", "2")
	sys.publish("$SYS/VerneMQ@b/mqtt/subscribe/error", "3")
	require.EqualValues(t, 5, snapshotNow(sys.store).Broker.Counters[model.StatRefusals])
}

func TestAedesRecording(t *testing.T) {
	sys := listening()
	for _, line := range lines(t, "testdata/aedes/sys-recording.txt")[1:] {
		fields := strings.SplitN(line, " ", 5)
		sys.publish(fields[1], fields[4])
	}
	s := snapshotNow(sys.store)
	require.Equal(t, []string{
		"historian|site/a/+/+/alarm/#|0", "historian|site/a/+/+/telemetry/#|1", "hmi/line.1 qos1|site//x|0", "hmi/line.1 qos1|site/a/v1.2/+|1",
		"mixed|site/a/x|1", "mqttaudit|$SYS/#|0", "old-dashboard|site/#|1",
	}, sortedHeld(s))
	require.Equal(t, []string{"denied-hmi|secret/#", "mixed|secret/#"}, refusalsIn(s))
	require.Nil(t, s.Client("strict"))
	require.False(t, s.Coverage.Subscriptions.Complete || s.Coverage.Refusals.Complete)
}

func TestAedesCleanSessionEndsAfterItsDisconnect(t *testing.T) {
	sys := listening()
	sys.publish("$SYS/b/new/subscribes", `{"clientId":"seen","subs":[{"topic":"site/#","qos":0}]}`)
	for _, id := range []string{"seen", "from-before"} {
		sys.publish("$SYS/b/disconnect/clients", id)
		sys.publish("$SYS/b/new/unsubscribes", `{"clientId":"`+id+`","subs":["site/#"]}`)
	}
	require.Empty(t, snapshotNow(sys.store).Clients)
}

func TestNanoMQEvents(t *testing.T) {
	sys := listening()
	sys.publish("$SYS/brokers/client_status/a", `{"status":"online","client_id":"a","return_code":"0","clean_start":0,"proto_ver":4}`)
	sys.publish("$SYS/brokers/client_status/a", `{"status":"offline","client_id":"a","reason_code":"8b"}`)
	sys.publish("$SYS/brokers/connected", `{"client_id":"b","return_code":"0","clean_start":1}`)
	sys.publish("$SYS/brokers/connected", `{"client_id":"refused","return_code":"86","clean_start":1}`)
	require.Equal(t, []string{"a offline", "b online"}, states(snapshotNow(sys.store)))
}

func TestAWSEventsOutOfOrder(t *testing.T) {
	sys := listening()
	send := func(client, kind string, timestamp int) {
		sys.publish("$aws/events/x/"+kind+"/"+client, fmt.Sprintf(`{"clientId":%q,"eventType":%q,"timestamp":%d,"topics":["site/#"]}`, client, kind, timestamp))
	}
	send("stays", "subscribed", 3)
	send("stays", "connected", 2)
	send("stays", "disconnected", 1)
	send("left", "disconnected", 3)
	send("left", "subscribed", 2)
	send("left", "connected", 1)
	send("narrowed", "unsubscribed", 2)
	send("narrowed", "subscribed", 1)
	s := snapshotNow(sys.store)
	require.Equal(t, []string{"narrowed online", "stays online"}, states(s))
	require.Len(t, s.Subscriptions, 1)
	require.Nil(t, s.Subscriptions[0].QoS)

	require.Len(t, SysFilters("example-ats.iot.eu-west-1.amazonaws.com"), 2)
	require.Equal(t, []string{"$SYS/#"}, SysFilters("ec2.eu-west-1.amazonaws.com"))
}

func TestConnectionState(t *testing.T) {
	sys := listening()
	sys.retain("$SYS/broker/connection/stale/state", "1")
	sys.retain("$SYS/broker/connection/gone/state", "0")
	sys.publish("$SYS/broker/connection/a/b/state", "1")
	s := snapshotNow(sys.store)
	require.Equal(t, []string{"a/b online"}, states(s))
	require.Contains(t, s.Coverage.Gaps[0].Detail, "connected: stale.")
	sys.publish("$SYS/broker/connection/a/b/state", "0")
	sys.publish("$SYS/broker/connection/stale/state", "")
	s = snapshotNow(sys.store)
	require.Empty(t, s.Clients)
	require.Empty(t, s.Coverage.Gaps)

	// On Mosquitto a claim does not explain the client that the broker counts.
	sys.retain("$SYS/broker/version", "mosquitto version 2.0.20")
	sys.publish("$SYS/broker/clients/total", "1")
	sys.publish("$SYS/broker/connection/forged/state", "1")
	s = snapshotNow(sys.store)
	require.Empty(t, s.Clients)
	require.Equal(t, 1, *s.Coverage.UnseenClients)
}

// denialLines are logs by product, with the refusals in them.
func denialLines(t testing.TB) map[string][]string {
	return map[string][]string{
		"rabbitmq": {sample(t, "rabbitmq/denied-subscribe.log"), "denied-hmi|secret/#"},
		"nats": {
			sample(t, "nats/denied-subscribe.log") + `[1] 2027/01/02 07:18:35.000000 [ERR] 127.0.0.1:1 - cid:1 - "v1:go" - Subscription Violation - Subject "a", SID 1`,
			"denied-hmi|secret/#", "narrow1|site/#", "t10|secret/#",
		},
		"emqx": {
			sample(t, "emqx/denied-subscribe.constructed.log") +
				"2026-01-01T12:02:00.000000+00:00 [info] clientid: pub, msg: authorization_permission_denied, topic: a, action: PUBLISH(Q0,R0)\n" +
				"2026-01-01T12:03:00.000000+00:00 [warning] msg: authorization_permission_denied, action: SUBSCRIBE(Q0), topic: a, b/#, clientid: x, y\n" +
				`{"time":1767268800000000,"level":"warning","msg":"authorization_permission_denied","clientid":"json","topic":"#","action":"SUBSCRIBE(Q0)"}`,
			"denied-hmi|secret/#", "json|#", "x, y|a, b/#",
		},
		"nanomq": {"2026-01-01 12:00:00 [77] WARN  /src/sub_handler.c:429: acl deny subscribe clientid [hmi] username [] topic [a/[1]/#]", "hmi|a/[1]/#"},
		"vernemq": {
			`2026-01-01T12:00:00.000000+00:00 [error] <0.9.0> vmq_mqtt_fsm:connected/2:1: can't authorize SUBSCRIBE from v3 client {[],<<"hmi">>} from 10.0.0.1:5 due to not_authorized`,
			"hmi|(filter not logged)",
		},
	}
}

// readByAll offers each line to every product, and returns those that claimed one.
func readByAll(text string) (*model.Snapshot, map[string]bool) {
	store, claimed := evidence.NewStore(), map[string]bool{}
	source := store.Source("log", evidence.Stream)
	for _, p := range products {
		if p.log != nil && p != mosquitto {
			read := p.log(source)
			for line := range strings.SplitSeq(text, "\n") {
				if read(logLine{text: line, time: func(own time.Time) (time.Time, bool) { return own, true }}) {
					claimed[p.name] = true
				}
			}
		}
	}
	return snapshotNow(store), claimed
}

func TestDenialLogs(t *testing.T) {
	for name, c := range denialLines(t) {
		s, claimed := readByAll(c[0])
		require.Equal(t, map[string]bool{name: true}, claimed)
		require.Equal(t, c[1:], refusalsIn(s))
		require.Greater(t, s.Refusals[0].At.Year(), 2020, name)
		require.False(t, s.Coverage.Refusals.Complete)
	}
}

func FuzzDenialLogs(f *testing.F) {
	for _, c := range denialLines(f) {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, _ := readByAll(text)
		requireSane(t, s)
	})
}

func FuzzEvents(f *testing.F) {
	f.Add("$SYS/brokers/e@h/clients/a/subscribed", `{"clientid":"a","topic":"#","subopts":{"qos":1,"rh":0}}`)
	f.Add("$SYS/b/new/subscribes", `{"clientId":"a","subs":[{"topic":"#","qos":128},{"topic":"a","qos":1}]}`)
	f.Add("$SYS/b/new/unsubscribes", `{"clientId":"a","subs":["#"]}`)
	f.Add("$SYS/brokers/connected", `{"client_id":"a","clean_start":[]}`)
	f.Add("$aws/events/x", `{"clientId":"a","eventType":"subscribed","timestamp":1,"topics":["#"]}`)
	f.Add("$SYS/broker/connection/a/state", "1")
	f.Fuzz(func(t *testing.T, topic, payload string) {
		sys := listening()
		sys.publish(topic, payload)
		sys.retain(topic, payload)
		s := snapshotNow(sys.store)
		_, err := json.Marshal(s)
		require.NoError(t, err)
		require.False(t, s.Coverage.Subscriptions.Complete)
	})
}

func TestDenialLogsAreToldFromMosquittos(t *testing.T) {
	for name, c := range denialLines(t) {
		s := replayText(t, c[0])
		require.Equal(t, name, s.Broker.Product)
		require.Equal(t, c[1:], refusalsIn(s))
	}
}
