package snapshot_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/snapshot"
	mb "mqttaudit/internal/testkit/modelbroker"
	"mqttaudit/internal/wire"
	"mqttaudit/sysreader"
)

// world is a model broker that writes a real log file and $SYS, read by the real
// sources on a fake clock. It plays the probe's part itself.
type world struct {
	t      *testing.T
	random *rand.Rand
	broker *mb.Broker
	story  []string // for a failure's message

	path      string
	rotations int
	diskFull  bool
	buffered  *strings.Builder // if set, lines wait here
	topics    bool             // the broker has log topics
	noShared  bool             // and no count of shared subscriptions
	saved     *evidence.Listing
	startedAt time.Time
	dropped   int
	fought    bool // over an ID, during the audit

	store    *evidence.Store
	probe    *evidence.Source
	sys      *sysreader.Sys
	online   bool // the auditor is connected
	deaf     bool // the broker drops its messages
	lastSent map[string]int
	marks    int
	began    time.Time

	log        *sysreader.Log
	checkpoint *model.Checkpoint
}

const auditor = "mqttauditsys"

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), path: filepath.Join(t.TempDir(), "mosquitto.log"), store: evidence.NewStore()}
	w.broker = &mb.Broker{Types: mb.AllTypes, Persistence: w.chance(2), Log: w.logLine}
	w.write("")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("\n" + strings.Join(w.story, "\n"))
		}
	})
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) write(text string) {
	f, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil { // the test has made it unwritable
		return
	}
	_, err = f.WriteString(text)
	require.NoError(w.t, err)
	require.NoError(w.t, f.Close())
	require.NoError(w.t, os.Chtimes(w.path, time.Now(), time.Now().Add(time.Duration(len(w.story))*time.Microsecond)))
}

func (w *world) logLine(kind mb.LogTypes, text string) {
	if kind == mb.Information {
		w.tell("    %s", text)
	}
	line := fmt.Sprintf("%d: %s", time.Now().Unix(), text)
	switch {
	case w.buffered != nil:
		w.buffered.WriteString(line + "\n")
	case !w.diskFull:
		w.write(line + "\n")
	}
	topic, sent := map[mb.LogTypes]string{mb.Information: "I", mb.Notices: "N", mb.Subscribes: "M/subscribe", mb.Unsubscribes: "M/unsubscribe"}[kind]
	if w.topics && sent {
		w.publish("log/"+topic, line, false)
	}
}

func (w *world) publish(name, payload string, retained bool) {
	switch {
	case w.online && w.deaf:
		w.dropped++
	case w.online:
		w.sys.Message(&wire.Publish{Topic: []byte("$SYS/broker/" + name), Payload: []byte(payload), PayloadLen: uint32(len(payload)), Retain: retained})
	}
}

// wait lets time pass, in which the audit settles the counts as a run does.
func (w *world) wait(d time.Duration) {
	for ; d > 0; d -= 250 * time.Millisecond {
		time.Sleep(min(d, 250*time.Millisecond))
		w.store.Settle()
	}
}

func (w *world) step() {
	s := w.broker.RandomStep(w.random)
	w.tell("%v", s)
	w.broker.Apply(s)
}

func (w *world) startBroker() {
	w.tell("types %b, persistence %t, log topics %t", w.broker.Types, w.broker.Persistence, w.topics)
	w.broker.Start()
	w.startedAt = time.Now()
}

// tick sends the counts that have changed.
func (w *world) tick() {
	sessions, plain, shared := w.broker.Counts()
	w.tell("tick: %d sessions, %d and %d subscriptions", sessions, plain, shared)
	w.publish("uptime", fmt.Sprint(int(time.Since(w.startedAt).Seconds()), " seconds"), false)
	send := func(name string, n int) {
		if last, sent := w.lastSent[name]; w.online && (!sent || last != n) {
			w.lastSent[name] = n
			w.publish(name, fmt.Sprint(n), false)
		}
	}
	send("clients/total", sessions)
	send("subscriptions/count", plain)
	if !w.noShared {
		send("shared_subscriptions/count", shared)
	}
	if w.dropped > 0 {
		send("publish/messages/dropped", w.dropped)
	}
}

// follow loads the log's files, and follows the newest until the test ends.
func (w *world) follow(paths ...string) {
	log, err := sysreader.OpenLog(w.store, sysreader.LogOptions{Paths: paths, Live: true, From: w.checkpoint})
	require.NoError(w.t, err)
	w.log = log
	require.NoError(w.t, log.Load(w.t.Context()))
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		log.Follow(ctx)
	}()
	w.t.Cleanup(func() {
		stop()
		<-done
		log.Close()
	})
}

func (w *world) startAudit() {
	w.tell("the audit starts")
	w.began = time.Now()
	w.sys = sysreader.NewSys(w.store)
	w.probe = w.store.Source("probe", evidence.Probe)
	w.store.Reached("mqtt://model", "", "5", nil)
	w.connect()
}

func (w *world) own(id string) {
	w.probe.Own(id)
	w.broker.Connect(id, mb.Login{V5: true, Clean: true})
	w.probe.Connected(time.Now(), evidence.Client{ID: id, Persistent: new(false)}, true)
}

func (w *world) ownFilter(id string) {
	w.broker.Subscribe(id, "$SYS/#")
	w.probe.Subscribed(time.Now(), evidence.Subscription{Client: id, Filter: "$SYS/#", QoS: new(0)})
}

func (w *world) connect() {
	w.own(auditor)
	w.sys.Listening(true)
	w.online, w.lastSent = true, map[string]int{}
	w.ownFilter(auditor)
	w.publish("version", "mosquitto version 2.0.11", true)
	w.store.BrokerReached()
	w.wait(time.Second / 2)
	w.markIfWanted()
}

func (w *world) lose() {
	w.online = false
	w.probe.Disconnected(time.Now(), auditor)
	w.sys.Listening(false)
	w.store.BrokerLost()
}

func (w *world) markIfWanted() {
	select {
	case <-w.store.MarkWanted():
		w.mark()
	default:
	}
}

func (w *world) mark() {
	if w.store.MarkEvents() == 0 {
		return
	}
	w.tell("mark")
	w.marks++
	id := fmt.Sprint("mqttauditmark", w.marks)
	w.store.BeginMark(evidence.Mark{Client: id})
	w.own(id)
	w.ownFilter(id)
	w.broker.Unsubscribe(id, "$SYS/#")
	w.probe.Unsubscribed(time.Now(), id, "$SYS/#")
	w.broker.Disconnect(id)
	w.probe.Disconnected(time.Now(), id)
	w.store.EndMark(evidence.SubscriptionEvents)
	for w.wait(time.Second / 4); w.store.MarksOpen(); {
		w.wait(time.Second / 4)
	}
}

// restart takes the auditor's connection with it.
func (w *world) restart(shutDown bool) {
	w.tell("restart; shut down: %t", shutDown)
	if shutDown {
		w.broker.Stop()
	}
	wasOnline := w.online
	if wasOnline {
		w.lose()
	}
	w.wait(3 * time.Second)
	w.startBroker()
	if wasOnline {
		w.connect()
	}
}

// rotate is logrotate's: it renames the files, and has the broker reload.
func (w *world) rotate(types mb.LogTypes) {
	w.tell("rotate, to types %b", types)
	w.broker.Reload(types)
	for age := w.rotations; age >= 0; age-- {
		require.NoError(w.t, os.Rename(w.rotated(age), w.rotated(age+1)))
	}
	w.rotations++
	w.write("")
}

func (w *world) rotated(age int) string {
	if age == 0 {
		return w.path
	}
	return fmt.Sprint(w.path, ".", age)
}

// conclude is the end of an audit, with or without one more count from the broker.
func (w *world) conclude(count bool) *model.Snapshot {
	if count {
		w.wait(time.Second)
		w.markIfWanted()
		w.wait(time.Second)
		w.tick()
		w.wait(time.Second)
	}
	w.mark()
	w.wait(time.Second / 2)
	s := snapshot.Take(w.store, snapshot.Options{Start: w.began, Now: time.Now()})
	c := s.Coverage
	w.tell("conclude: clients %q, subscriptions %q, refusals %q", c.Clients.Missing, c.Subscriptions.Missing, c.Refusals.Missing)
	return s
}
