package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"mqttaudit/internal/address"
	"mqttaudit/internal/input"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/run"
	"mqttaudit/probe"
	"mqttaudit/sysreader"
)

const (
	passwordVariable    = "MQTTAUDIT_PASSWORD"
	apiUsernameVariable = "MQTTAUDIT_API_USERNAME"
	apiPasswordVariable = "MQTTAUDIT_API_PASSWORD"
)

const maxPorts = 32

// evidence turns settings into the sources beside the probe.
func evidence(s policy.Settings) (e run.Evidence, err error) {
	e = run.Evidence{Logs: s.Log, Snapshots: s.Snapshot, Pcaps: s.Pcap, Sniff: s.Sniff}
	for _, text := range s.Port {
		port, err := strconv.ParseUint(text, 10, 16)
		if e.Ports = append(e.Ports, uint16(port)); err != nil || port == 0 || len(e.Ports) > maxPorts {
			return e, fmt.Errorf("--port %s: give up to %d ports, each 1 to 65535", text, maxPorts)
		}
	}
	files := slices.Concat(s.Log, s.Snapshot, s.Pcap)
	if i := slices.IndexFunc(files, isURLWithSecret); i >= 0 {
		return e, fmt.Errorf("%q is a URL; evidence is read from files", address.Redact(files[i]))
	}
	if i := slices.Index(files, "-"); i >= 0 && slices.Contains(files[i+1:], "-") {
		return e, errors.New("only one source can be standard input")
	}
	if s.Sniff != "" && s.Pcap != nil {
		return e, errors.New("give --sniff or --pcap, not both")
	}
	if s.API == "" {
		return e, nil
	}
	e.API = &sysreader.APIOptions{URL: s.API, Username: cmp.Or(s.APIUsername, os.Getenv(apiUsernameVariable))}
	if e.API.Password, err = secret("API password", s.APIPasswordFile, os.Getenv(apiPasswordVariable)); err != nil {
		return e, err
	}
	s.ALPN = nil // that is for MQTT
	e.API.TLS, err = tlsConfig(s)
	return e, err
}

// isURLWithSecret spots a path that would put a password in the result, as the name of a failed source.
func isURLWithSecret(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && address.HasSecret(path)
}

// endpoint turns settings into a way to connect. A password file wins over the
// password from the environment, and that over one in the URL.
func endpoint(s policy.Settings, password string) (*probe.Endpoint, error) {
	u, err := address.Parse(s.Broker)
	if err != nil {
		return nil, err
	}
	inURL, _ := u.User.Password()
	e := &probe.Endpoint{URL: u, Username: cmp.Or(s.Username, u.User.Username()), ClientID: s.ClientID, Header: http.Header{}}
	if e.Password, err = secret("password", s.PasswordFile, cmp.Or(password, inURL)); err != nil {
		return nil, err
	}
	protocols := map[string]probe.Protocol{"": probe.Auto, "auto": probe.Auto, "5": probe.V5, "5.0": probe.V5, "3.1.1": probe.V311, "311": probe.V311}
	if e.Protocol = protocols[strings.ToLower(s.Protocol)]; e.Protocol == "" {
		return nil, fmt.Errorf("protocol %q: use auto, 5 or 3.1.1", s.Protocol)
	}
	for _, header := range s.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return nil, errors.New("a header is written as 'Name: value'")
		}
		e.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if !e.Secure() && s.Cert+s.CAFile != "" && s.API == "" {
		return nil, fmt.Errorf("certificates were given, but %s is not encrypted: use mqtts:// or wss://", e)
	}
	e.TLS, err = tlsConfig(s)
	return e, err
}

// maxSecret is the longest password that MQTT can carry.
const maxSecret = 65535

// secret reads a file's first line, or else returns the fallback.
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
	return line, err
}

func tlsConfig(s policy.Settings) (*tls.Config, error) {
	config := &tls.Config{NextProtos: s.ALPN, InsecureSkipVerify: s.Insecure}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate; convert a DER file with `openssl x509 -inform der`", s.CAFile)
		}
	}
	if s.Cert == "" && s.Key != "" {
		return nil, errors.New("--key needs --cert")
	}
	if s.Cert != "" {
		pair, err := tls.LoadX509KeyPair(s.Cert, cmp.Or(s.Key, s.Cert))
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate from --cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
