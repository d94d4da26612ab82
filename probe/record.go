package probe

import (
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

// recorder is the only part of the probe that writes evidence.
type recorder struct {
	state *model.State
	self  *model.Source
}

func newRecorder(state *model.State) recorder {
	return recorder{state: state, self: state.Source("probe", model.Probe)}
}

// own marks a client ID as this process's.
func (r recorder) own(id string) { r.self.Expired(time.Now(), id) }

func (r recorder) connected(e *Endpoint, c *Conn) {
	client := model.Client{ID: c.ID, Address: c.Address(), User: e.Username, Protocol: string(c.Protocol), Persistent: new(false)}
	r.self.Connected(time.Now(), client, true)
	r.state.Broker(func(b *model.Broker) {
		b.URL = e.String()
		b.Login = e.Username
		b.Protocol = string(c.Protocol)
		b.Capabilities = c.Capabilities
	})
}

func (r recorder) disconnected(c *Conn) { r.self.Disconnected(time.Now(), c.ID) }

func (r recorder) subscribed(c *Conn, path string, granted wire.Code) {
	r.self.Subscribed(time.Now(), model.Subscription{Client: c.ID, Filter: path, QoS: new(int(granted))})
}

func (r recorder) unsubscribed(c *Conn, path string) { r.self.Unsubscribed(time.Now(), c.ID, path) }

// refused takes no code if the broker hung up instead.
func (r recorder) refused(c *Conn, path string, code *wire.Code) {
	r.self.Refused(time.Now(), c.ID, path, code)
}

// branch records whether a branch's traffic is measured.
func (r recorder) branch(b model.Branch) {
	r.withheld(b)
	r.state.Branch(b)
}

// withheld records a filter that was not granted, or withdraws the gap now that it is.
func (r recorder) withheld(b model.Branch) {
	gap := model.Gap{Kind: model.GapWithheld, Source: b.Filter}
	if !b.Measured {
		gap.Detail = "not seen: " + b.Outcome
	}
	r.state.Gap(gap)
}

// outages replaces a link's earlier gaps of the same kinds.
func (r recorder) outages(gaps []model.Gap) {
	for _, gap := range gaps {
		r.state.Gap(gap)
	}
}

// offline records why the branches are not being measured, or with nil that they are.
func (r recorder) offline(cause error) {
	var text string
	if cause != nil {
		text = cause.Error()
	}
	r.state.Broker(func(b *model.Broker) { b.Offline = text })
}
