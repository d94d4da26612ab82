package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"mqttaudit/internal/address"
	"mqttaudit/internal/input"
	"mqttaudit/internal/policy"
	"mqttaudit/probe"
	"mqttaudit/sysreader"
)

// endpoint is the way to connect. A login in the URL is the last resort.
func (s *Settings) endpoint() (*probe.Endpoint, error) {
	u, err := address.Parse(s.Broker)
	if err != nil {
		return nil, err
	}
	e := &probe.Endpoint{URL: u, Username: cmp.Or(s.Username, u.User.Username()), ClientID: s.ClientID}
	e.Cloud = sysreader.CloudAt(u.Hostname())
	inURL, _ := u.User.Password()
	e.Password, err = secret("password", s.PasswordFile, cmp.Or(s.Password, inURL))
	if err != nil {
		return nil, err
	}
	e.Protocol, err = parseProtocol(s.Protocol)
	if err != nil {
		return nil, err
	}
	e.Header, err = parseHeaders(s.Header)
	if err != nil {
		return nil, err
	}
	hasCertificates := s.Cert != "" || s.CAFile != ""
	if hasCertificates && !e.Secure() && s.API == "" {
		return nil, fmt.Errorf("certificates were given, but %s is not encrypted: use mqtts:// or wss://", e)
	}
	e.TLS, err = s.tls()
	if err != nil {
		return nil, err
	}
	e.TLS.NextProtos = s.ALPN
	return e, nil
}

// Comparison is a second way to connect, which differs from the first by its URL,
// its login or both. It is nil if neither is given.
func Comparison(first *probe.Endpoint, url, username string) (*probe.Endpoint, error) {
	if url == "" && username == "" {
		return nil, nil
	}
	e := *first
	e.ClientID = "" // on one broker, the two would evict each other
	if url != "" {
		u, err := address.Parse(url)
		if err != nil {
			return nil, err
		}
		e.URL, e.Cloud = u, sysreader.CloudAt(u.Hostname())
		e.Dial, e.FreeSlots = nil, nil
		if u.User != nil {
			e.Username = u.User.Username()
			e.Password, _ = u.User.Password()
		}
	}
	if username != "" {
		e.Username = username
		e.Password = os.Getenv(ComparePasswordVariable)
	}
	return &e, nil
}

func parseProtocol(text string) (probe.Protocol, error) {
	switch strings.ToLower(text) {
	case "auto":
		return probe.Auto, nil
	case "5", "5.0":
		return probe.V5, nil
	case "3.1.1", "311":
		return probe.V311, nil
	}
	return "", fmt.Errorf("protocol %q: use auto, 5 or 3.1.1", text)
}

func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, errors.New("a header is written as 'Name: value'")
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header, nil
}

// maxSecret is the longest password that MQTT can carry.
const maxSecret = 65535

// secret reads a file's first line, or without a file returns the fallback.
func secret(what, path, fallback string) (string, error) {
	if path == "" {
		return fallback, nil
	}
	data, err := input.ReadUpTo(path, maxSecret)
	if err != nil {
		// Without its name, which may be the password itself.
		return "", fmt.Errorf("cannot read the %s file: %w", what, errors.Unwrap(err))
	}
	text, err := policy.DecodeText(data)
	line, _, _ := strings.Cut(text, "\n")
	if len(line) > maxSecret {
		return "", fmt.Errorf("the first line of the %s file is longer than %d bytes", what, maxSecret)
	}
	return line, err
}

// tls is what the broker's and the API's connections share.
func (s *Settings) tls() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: s.Insecure}
	if s.CAFile != "" {
		pem, err := readPEM(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate; convert a DER file with `openssl x509 -inform der`", s.CAFile)
		}
	}
	if s.Cert == "" && s.Key != "" {
		return nil, errors.New("--key needs --cert")
	}
	if s.Cert != "" {
		pair, err := readKeyPair(s.Cert, cmp.Or(s.Key, s.Cert))
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate from --cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// maxPEM is far more than a system's whole bundle of CAs.
const maxPEM = 16 << 20

func readPEM(path string) ([]byte, error) {
	data, err := input.ReadUpTo(path, maxPEM)
	if len(data) > maxPEM {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a PEM file", path, maxPEM>>20)
	}
	return data, err
}

func readKeyPair(certPath, keyPath string) (tls.Certificate, error) {
	cert, err := readPEM(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}
