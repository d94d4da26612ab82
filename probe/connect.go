package probe

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"mqttaudit/internal/model"
	"mqttaudit/internal/wire"
)

const (
	connectTimeout   = 10 * time.Second
	keepAliveSeconds = 30
	// idLength is the longest client ID that every broker must accept [MQTT-3.1.3-5].
	idLength = 23
)

// NewID returns the endpoint's exact client ID, or else a new one of letters and digits.
func (e *Endpoint) NewID() string {
	if e.ClientID != "" {
		return e.ClientID
	}
	id := model.IDPrefix + strings.ToLower(rand.Text())
	return id[:idLength]
}

// Connect logs in under a client ID from NewID.
func (e *Endpoint) Connect(ctx context.Context, id string, r Receiver) (*Conn, error) {
	if !e.leavesFree(1, 1) {
		return nil, ErrNoSlot
	}
	protocol := V5
	if e.Protocol == V311 {
		protocol = V311
	}
	c, err := e.connect(ctx, id, r, protocol)
	if e.Protocol != protocol && mayLackV5(err) {
		c, err = e.connect(ctx, id, r, V311)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", e, err)
	}
	return c, nil
}

func mayLackV5(err error) bool {
	return errors.Is(err, RefusedError{wire.UnsupportedVersion}) || errors.Is(err, errHungUp)
}

func (e *Endpoint) connect(ctx context.Context, id string, r Receiver, protocol Protocol) (*Conn, error) {
	limits := e.limits()
	if e.connects != nil {
		if err := e.connects.wait(ctx, id, limits.ConnectEvery); err != nil {
			return nil, err
		}
	}
	pauses.awaitResume()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	stream, raw, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &Conn{ID: id, Protocol: protocol, limits: limits, tap: newTap(stream, raw, protocol, r)}
	pauses.watch(c.tap)
	c.client = paho.NewClient(paho.ClientConfig{Conn: c.tap, PingHandler: pinger{c.tap, limits.PingEvery}, AuthHandler: noAuth{}, PacketTimeout: time.Minute})
	ack, err := c.client.Connect(ctx, e.connectPacket(id))
	if ack != nil && ack.ReasonCode != 0 { // paho takes 0x01 for success
		err = referred(e.refused(wire.ConnackCode(ack.ReasonCode)), ack.Properties.ServerReference)
	}
	if err != nil {
		_ = c.tap.Close()
		if c.paused() {
			return nil, errPaused
		}
		return nil, e.explainConnect(err)
	}
	if protocol == V5 {
		c.Capabilities = capabilities(ack.Properties)
		c.ID = cmp.Or(ack.Properties.AssignedClientID, id)
	}
	return c, nil
}

func (e *Endpoint) connectPacket(id string) *paho.Connect {
	return &paho.Connect{
		ClientID:     id,
		CleanStart:   true,
		KeepAlive:    max(keepAliveSeconds, 2*uint16(e.limits().PingEvery.Seconds())),
		Username:     e.Username,
		UsernameFlag: e.Username != "" || e.Password != "",
		Password:     []byte(e.Password),
		PasswordFlag: e.Password != "",
		// Without an explicit Receive Maximum, Mosquitto allows only 20 in flight.
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(65535)), RequestProblemInfo: true},
	}
}

func (e *Endpoint) explainConnect(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return errHungUp
	case errors.Is(err, context.DeadlineExceeded):
		return errNoConnack
	case e.Secure() && strings.Contains(err.Error(), "tls:"): // TLS 1.3 refuses a client after its handshake
		return explainTLS(err)
	}
	return err
}

func capabilities(p *paho.ConnackProperties) *model.Capabilities {
	c := &model.Capabilities{
		MaxQoS:          2,
		Retain:          p.RetainAvailable,
		Wildcards:       p.WildcardSubAvailable,
		Shared:          p.SharedSubAvailable,
		SubscriptionIDs: p.SubIDAvailable,
		ReceiveMaximum:  p.ReceiveMaximum,
		MaxPacketSize:   p.MaximumPacketSize,
	}
	if p.MaximumQoS != nil {
		c.MaxQoS = int(*p.MaximumQoS)
	}
	return c
}

// noAuth is there because paho crashes on a CONNACK that names an
// authentication method, if it has no handler.
type noAuth struct{}

func (noAuth) Authenticate(*paho.Auth) *paho.Auth { return &paho.Auth{} }
func (noAuth) Authenticated()                     {}
