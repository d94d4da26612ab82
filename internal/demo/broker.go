// Package demo runs an embedded broker and a small plant with common faults.
// It is the only code that publishes, and only to its own broker.
package demo

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	mqtt "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/listeners"
	"github.com/mochi-mqtt/server/v2/packets"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

// Start runs the broker and the plant until the context ends, and returns the
// broker's address. The broker reports its sessions, refusals and messages to the
// store, as another broker would through its admin API and its debug log.
func Start(ctx context.Context, store *evidence.Store) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	// Server.Close can deadlock, so the demo only stops listening.
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	server := mqtt.New(&mqtt.Options{Logger: slog.New(slog.DiscardHandler)})
	events := store.Source("broker events", evidence.Stream)
	events.AlwaysShows(evidence.SessionEvents | evidence.SubscriptionEvents | evidence.Refusals)
	events.CountsEveryClient()
	events.Follow(0)
	if err := server.AddHook(&hook{events: events}, nil); err != nil {
		return "", err
	}
	if err := server.AddListener(listeners.NewNet("demo", listener)); err != nil {
		return "", err
	}
	if err := server.Serve(); err != nil {
		return "", err
	}
	store.Identify(evidence.Product{Name: "mochi", Version: mqtt.Version})
	if err := startPlant(ctx, listener.Addr().String()); err != nil {
		return "", err
	}

	sessions := store.Source("broker sessions", evidence.Poll)
	sessions.List(time.Now(), list(server))
	go repeat(ctx, time.Second, func() { sessions.List(time.Now(), list(server)) })
	return listener.Addr().String(), nil
}

func repeat(ctx context.Context, every time.Duration, f func()) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f()
		}
	}
}

func list(server *mqtt.Server) (l evidence.Listing) {
	for id, c := range server.Clients.GetAll() {
		l.Clients = append(l.Clients, evidence.Client{ID: id, Address: c.Net.Remote, Connected: new(!c.Closed())})
		for filter, sub := range c.State.Subscriptions.GetAll() {
			l.Subscriptions = append(l.Subscriptions, evidence.Subscription{Client: id, Filter: filter, QoS: new(int(sub.Qos))})
		}
	}
	return l
}

// hook is the broker's access rules and event log.
type hook struct {
	mqtt.HookBase
	events *evidence.Source
}

func (*hook) ID() string { return "demo" }

func (*hook) Provides(event byte) bool {
	return slices.Contains([]byte{
		mqtt.OnConnectAuthenticate, mqtt.OnDisconnect, mqtt.OnACLCheck, mqtt.OnSubscribed, mqtt.OnUnsubscribed, mqtt.OnPublish, mqtt.OnPacketSent,
	}, event)
}

func (h *hook) OnConnectAuthenticate(c *mqtt.Client, p packets.Packet) bool {
	h.events.Connected(time.Now(), evidence.Client{ID: c.ID, Address: c.Net.Remote, Protocol: "5", Persistent: new(!p.Connect.Clean)}, p.Connect.Clean)
	return true
}

func (h *hook) OnDisconnect(c *mqtt.Client, _ error, _ bool) { h.events.Disconnected(time.Now(), c.ID) }

// OnACLCheck is asked of each filter, and of each message's topic. The rules for HMIs were never
// extended to line 2. Line 3 has the right to subscribe, but not the right to receive.
func (*hook) OnACLCheck(c *mqtt.Client, name string, _ bool) bool {
	switch {
	case !strings.HasPrefix(c.ID, "hmi-"):
		return true
	case strings.HasPrefix(name, "site/a/line/pack03/"):
		return topic.HasWildcard(name)
	}
	return strings.HasPrefix(name, "site/a/line/pack01/")
}

func (h *hook) OnPublish(c *mqtt.Client, p packets.Packet) (packets.Packet, error) {
	now := time.Now()
	h.events.PublishedBy(now, c.ID, p.TopicName, p.FixedHeader.Qos)
	h.events.Distributed(now, c.ID, p.TopicName)
	return p, nil
}

func (h *hook) OnPacketSent(c *mqtt.Client, p packets.Packet, _ []byte) {
	if header := p.FixedHeader; header.Type == packets.Publish {
		now := time.Now()
		h.events.Delivered(now, c.ID, 1)
		h.events.Sent(now, c.ID, evidence.Message{Topic: p.TopicName, QoS: header.Qos, Retained: header.Retain, Repeat: header.Dup})
	}
}

func (h *hook) OnSubscribed(c *mqtt.Client, p packets.Packet, codes []byte) {
	for i, f := range p.Filters {
		code := wire.Code(codes[i])
		if code.Granted() {
			h.events.Subscribed(time.Now(), evidence.Subscription{Client: c.ID, Filter: f.Filter, QoS: new(int(code))})
		} else {
			h.events.SubscribeRefused(time.Now(), evidence.SubscribeRefusal{Client: c.ID, Filter: f.Filter, Code: &code})
		}
	}
}

func (h *hook) OnUnsubscribed(c *mqtt.Client, p packets.Packet) {
	for _, f := range p.Filters {
		h.events.Unsubscribed(time.Now(), c.ID, f.Filter)
	}
}
