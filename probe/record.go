package probe

import (
	"strconv"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

// recorder writes the auditor's own connections into the evidence.
type recorder struct {
	store *evidence.Store
	self  *evidence.Source
}

func newRecorder(store *evidence.Store) recorder {
	return recorder{store: store, self: store.Source("probe", evidence.Probe)}
}

// own marks a client ID as this process's.
func (r recorder) own(id string) { r.self.Own(id) }

func (r recorder) connected(e *Endpoint, c *Conn) {
	client := evidence.Client{ID: c.ID, Address: c.Address(), User: e.Username, Protocol: string(c.Protocol), Persistent: new(false)}
	port, _ := strconv.ParseUint(e.URL.Port(), 10, 16)
	client.Port = uint16(port)
	r.self.Connected(time.Now(), client, true)
	r.store.Reached(e.String(), e.Username, string(c.Protocol), c.Capabilities)
}

func (r recorder) disconnected(c *Conn) { r.self.Disconnected(time.Now(), c.ID) }

func (r recorder) subscribed(c *Conn, path string, granted wire.Code) {
	r.self.Subscribed(time.Now(), evidence.Subscription{Client: c.ID, Filter: path, QoS: new(int(granted))})
}

func (r recorder) unsubscribed(c *Conn, path string) { r.self.Unsubscribed(time.Now(), c.ID, path) }

// refused takes no code if the broker hung up instead.
func (r recorder) refused(c *Conn, path string, code *wire.Code) {
	r.self.SubscribeRefused(time.Now(), evidence.SubscribeRefusal{Client: c.ID, Filter: path, Code: code})
}

// branch records whether a branch's traffic is measured.
func (r recorder) branch(b model.Branch) {
	r.withheld(b)
	r.self.Branch(b)
}

// withheld records a filter that was not granted, or withdraws the gap now that it is.
func (r recorder) withheld(b model.Branch) {
	if b.Measured {
		r.self.Withdraw(model.BranchRefused, b.Filter)
		return
	}
	r.self.Gap(model.Gap{Source: b.Filter, Subject: b.Filter, Code: model.BranchRefused, Cause: b.Outcome})
}

// outages replaces a link's earlier gaps of the same kinds.
func (r recorder) outages(gaps []model.Gap) {
	for _, gap := range gaps {
		r.self.Gap(gap)
	}
}

// offline records why the branches are not being measured, or with nil that they are.
func (r recorder) offline(cause error) {
	var text string
	if cause != nil {
		text = cause.Error()
	}
	r.store.SetOffline(text)
}
