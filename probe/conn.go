package probe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/log"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
	"mqttaudit/internal/wire"
)

const (
	connectTimeout = 10 * time.Second
	// subscribeTimeout is how long a broker may be silent instead of sending a SUBACK.
	subscribeTimeout = 5 * time.Second
	keepAlive        = 30
)

// Receiver takes a connection's messages, on the goroutine that reads it.
type Receiver struct {
	Publishes   func([]wire.Publish)
	WantPayload func(topic []byte) bool // optional
}

// Conn is one MQTT connection with a clean session. It does not reconnect.
type Conn struct {
	ID           string
	Protocol     Protocol
	Capabilities *model.Capabilities // nil on 3.1.1

	client *paho.Client
	tap    *tap
}

// RefusedError is a CONNACK that refuses the connection.
type RefusedError struct{ Code wire.Code }

func (e RefusedError) Error() string {
	hint := map[wire.Code]string{
		wire.BadLogin:           "; check -u and MQTTAUDIT_PASSWORD or --password-file",
		wire.NotAuthorized:      "; check -u and MQTTAUDIT_PASSWORD or --password-file",
		wire.BadClientID:        "; if the broker demands a certain ID, pass it with --client-id",
		wire.UnsupportedVersion: "; try another --protocol",
	}[e.Code]
	return "the broker refused the login: " + e.Code.String() + hint
}

// Subscribe's errors: no SUBACK came.
var (
	ErrNoAnswer = errors.New("the broker did not answer the SUBSCRIBE")
	ErrClosed   = errors.New("the broker closed the connection instead of answering the SUBSCRIBE")
)

// ErrNotHarmless is why the auditor does not send a filter.
var ErrNotHarmless = errors.New("a broker may take its $ prefix for a group or queue, which the auditor never joins")

// NewID returns the endpoint's exact client ID, or else a new one of 23 letters and digits.
func (e *Endpoint) NewID() string {
	if e.ClientID != "" {
		return e.ClientID
	}
	return model.IDPrefix + strings.ToLower(rand.Text()[:23-len(model.IDPrefix)])
}

// Connect logs in under a client ID from NewID.
func (e *Endpoint) Connect(ctx context.Context, id string, r Receiver) (*Conn, error) {
	c, err := e.connect(ctx, id, r, e.Protocol != V311)
	refused, _ := errors.AsType[RefusedError](err)
	if e.Protocol != V5 && e.Protocol != V311 && (refused.Code == wire.UnsupportedVersion || errors.Is(err, errHungUp)) {
		c, err = e.connect(ctx, id, r, false)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", e, err)
	}
	return c, nil
}

var (
	errHungUp    = errors.New("the broker closed the connection without a CONNACK: check whether the port needs mqtts://, ws:// or a client certificate")
	errNoConnack = errors.New("the port is open, but no CONNACK came in time")
)

// IsTemporary reports whether a failure to connect may end with no change of settings.
func IsTemporary(err error) bool {
	if refused, ok := errors.AsType[RefusedError](err); ok {
		// Unavailable, busy, shutting down, over quota, or too many connections at once.
		return slices.Contains([]wire.Code{0x88, 0x89, 0x8B, 0x97, 0x9F}, refused.Code)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	// A proxy in front of a broker that is down hangs up, stays silent or answers 5xx.
	status, _ := errors.AsType[upgradeError](err)
	return status >= 500 || slices.ContainsFunc([]error{io.EOF, context.DeadlineExceeded, ErrClosed, errHungUp, errNoConnack},
		func(passing error) bool { return errors.Is(err, passing) })
}

func (e *Endpoint) connect(ctx context.Context, id string, r Receiver, v5 bool) (*Conn, error) {
	pauses.awaitResume()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	stream, raw, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &Conn{ID: id, Protocol: V311, tap: newTap(stream, raw, v5, r)}
	pauses.watch(c.tap)
	c.client = paho.NewClient(paho.ClientConfig{Conn: c.tap, PingHandler: pinger{c.tap}, AuthHandler: noAuth{}, PacketTimeout: time.Minute})
	ack, err := c.client.Connect(ctx, &paho.Connect{
		ClientID: id, CleanStart: true, KeepAlive: keepAlive,
		Username: e.Username, UsernameFlag: e.Username != "" || e.Password != "",
		Password: []byte(e.Password), PasswordFlag: e.Password != "",
		// Without an explicit Receive Maximum, Mosquitto allows only 20 in flight.
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(65535)), RequestProblemInfo: true},
	})
	if err != nil || ack.ReasonCode != 0 {
		_ = c.tap.Close()
	}
	switch {
	case err != nil && c.paused():
		return nil, errPaused
	case ack != nil && ack.ReasonCode != 0:
		return nil, RefusedError{wire.ConnackCode(ack.ReasonCode)}
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return nil, errHungUp
	case errors.Is(err, context.DeadlineExceeded):
		return nil, errNoConnack
	case err != nil && e.Secure() && strings.Contains(err.Error(), "tls:"): // TLS 1.3 refuses a client after its handshake
		return nil, explainTLS(err)
	case err != nil:
		return nil, err
	}
	if p := ack.Properties; v5 {
		c.Protocol = V5
		c.Capabilities = &model.Capabilities{
			MaxQoS: 2, Retain: p.RetainAvailable, Wildcards: p.WildcardSubAvailable, Shared: p.SharedSubAvailable,
			SubscriptionIDs: p.SubIDAvailable, ReceiveMaximum: p.ReceiveMaximum, MaxPacketSize: p.MaximumPacketSize,
		}
		if p.MaximumQoS != nil {
			c.Capabilities.MaxQoS = int(*p.MaximumQoS)
		}
	}
	return c, nil
}

// Request is one filter to subscribe to.
type Request struct {
	Path     string
	QoS1     bool
	Retained bool // send the retained messages; MQTT 3.1.1 always does
}

// Subscribe returns the SUBACK code, or the code that the CONNACK has already
// ruled the filter out with.
func (c *Conn) Subscribe(ctx context.Context, r Request) (wire.Code, error) {
	if err := topic.Validate(r.Path); err != nil {
		return 0, err
	}
	if !topic.Harmless(r.Path) {
		return 0, ErrNotHarmless
	}
	options := paho.SubscribeOptions{Topic: r.Path, RetainHandling: 2}
	if r.Retained {
		options.RetainHandling = 0
	}
	if r.QoS1 {
		options.QoS = 1
	}
	// A large retained snapshot comes before the SUBACK, and may take a while.
	timeout := subscribeTimeout
	if r.Retained || c.Protocol == V311 {
		timeout *= 2
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ack, err := c.client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{options}})
	switch {
	case ack != nil && len(ack.Reasons) == 1: // a refusal comes with an error too
		return wire.Code(ack.Reasons[0]), nil
	case errors.Is(err, paho.ErrInvalidArguments) && !c.Capabilities.Wildcards:
		return wire.WildcardsUnsupported, nil
	case errors.Is(err, paho.ErrInvalidArguments):
		return wire.SharedUnsupported, nil
	case c.paused():
		return 0, errPaused
	case ack != nil || ctx.Err() != nil:
		return 0, ErrNoAnswer
	}
	return 0, ErrClosed
}

// Unsubscribe gives a filter up, and waits until the broker has.
func (c *Conn) Unsubscribe(ctx context.Context, path string) {
	_, _ = c.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{path}})
}

// Ping reports whether the broker still answers. By then, everything that it
// sent before has been received.
func (c *Conn) Ping(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	select {
	case <-c.tap.pongs: // an answer to the keep-alive
	default:
	}
	c.tap.ping()
	select {
	case <-c.tap.pongs:
		return true
	case <-c.Done():
	case <-ctx.Done():
	}
	return false
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.client.Done() }

func (c *Conn) paused() bool { return pausedSince([]*Conn{c}) != nil }

// takenOver reports whether the broker ended it because another client took its ID.
func (c *Conn) takenOver() bool { return wire.Code(c.tap.goodbye.Load()) == wire.TakenOver }

// Address is this end of the connection, as the broker sees it if no NAT is between.
func (c *Conn) Address() string { return c.tap.raw.LocalAddr().String() }

// Close ends the connection, and with it the session.
func (c *Conn) Close() {
	c.tap.leave()
	<-c.Done()
}

// noAuth is there because paho crashes on a CONNACK that names an
// authentication method, if it has no handler.
type noAuth struct{}

func (noAuth) Authenticate(*paho.Auth) *paho.Auth { return &paho.Auth{} }
func (noAuth) Authenticated()                     {}

func (pinger) PacketSent()         {}
func (pinger) PacketReceived()     {}
func (pinger) PingResp()           {}
func (pinger) SetDebug(log.Logger) {}
