package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"mqttaudit/internal/address"
	"mqttaudit/internal/model"
)

// Protocol is an MQTT version.
type Protocol string

// The versions. Auto tries 5, then 3.1.1.
const (
	Auto Protocol = "auto"
	V5   Protocol = "5"
	V311 Protocol = "3.1.1"
)

// Endpoint is a broker and how to log in to it.
type Endpoint struct {
	URL                *url.URL // from address.Parse
	Protocol           Protocol
	Username, Password string
	TLS                *tls.Config
	Header             http.Header // for WebSockets
	// ClientID, if set, is the only ID that may be used, and so allows one connection.
	ClientID string
	// Trusted, if set, is a certificate to accept whatever its name, its issuer and its dates.
	Trusted *x509.Certificate
	// Dial, if set, opens the TCP connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Cloud is nil unless the broker is metered.
	Cloud *model.Cloud
	// FreeSlots, if set, tells how many more connections the listener would take.
	FreeSlots func() int

	// opened, if set, hears the local address of each connection before it logs in.
	opened func(address string)
	// connects, if set, paces the connects with each client ID.
	connects *pacer
}

// Secure reports whether the connection uses TLS.
func (e *Endpoint) Secure() bool { return e.URL.Scheme == "mqtts" || e.URL.Scheme == "wss" }

// String is the address without the parts that may hold credentials.
func (e *Endpoint) String() string {
	u := url.URL{Scheme: e.URL.Scheme, Host: e.URL.Host}
	if address.IsWebSocket(e.URL) {
		u.Path = e.URL.Path
	}
	return u.String()
}

// dial returns the stream that MQTT runs on, and the socket beneath it.
func (e *Endpoint) dial(ctx context.Context) (net.Conn, *socket, error) {
	dial := e.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	tcp, err := dial(ctx, "tcp", e.URL.Host)
	if err != nil {
		return nil, nil, err
	}
	if e.opened != nil {
		e.opened(tcp.LocalAddr().String())
	}
	raw := newSocket(tcp)
	var stream net.Conn = raw
	if e.Secure() {
		stream, err = e.handshake(ctx, stream)
	}
	if err == nil && address.IsWebSocket(e.URL) {
		stream, err = e.openWebSocket(ctx, stream)
	}
	if err != nil {
		_ = tcp.Close()
	}
	return stream, raw, err
}

func (e *Endpoint) handshake(ctx context.Context, conn net.Conn) (net.Conn, error) {
	config := new(tls.Config)
	if e.TLS != nil {
		config = e.TLS.Clone()
	}
	config.ServerName = e.URL.Hostname()
	if e.Trusted != nil && !config.InsecureSkipVerify {
		config.InsecureSkipVerify = true // verify takes its place
		config.VerifyConnection = func(s tls.ConnectionState) error { return e.verify(s.PeerCertificates, config.RootCAs) }
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, explainTLS(err)
	}
	return secured, nil
}

// verify accepts the trusted certificate, and any other on the usual terms.
func (e *Endpoint) verify(chain []*x509.Certificate, roots *x509.CertPool) error {
	if chain[0].Equal(e.Trusted) {
		return nil
	}
	o := x509.VerifyOptions{DNSName: e.URL.Hostname(), Roots: roots, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		o.Intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(o)
	return err
}

func explainTLS(err error) error {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("the broker's certificate has expired or is not yet valid (%s): renew it, or check this machine's clock", invalid.Detail)
	}
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Errorf("the broker's certificate is for another name (%w): connect by a name that it lists", wrong)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("the broker's certificate is not trusted: pass the certificate of the CA that signed it with --cafile")
	}
	return fmt.Errorf("the TLS handshake failed (%w): use mqtt:// if the listener is plain, or --cert and --key if it wants a client certificate", err)
}
