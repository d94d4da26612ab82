package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"mqttaudit/internal/address"
	"mqttaudit/internal/input"
	"mqttaudit/internal/run"
	"mqttaudit/sysreader"
)

const maxPorts = 32

// evidence is the sources beside the probe.
func (s *Settings) evidence() (run.Evidence, error) {
	ports, err := parsePorts(s.Port)
	if err != nil {
		return run.Evidence{}, err
	}
	if err := checkFiles(slices.Concat(s.Log, s.Snapshot, s.Pcap)); err != nil {
		return run.Evidence{}, err
	}
	if s.Sniff != "" && len(s.Pcap) > 0 {
		return run.Evidence{}, errors.New("give --sniff or --pcap, not both")
	}
	evidence := run.Evidence{Logs: s.Log, Snapshots: s.Snapshot, Pcaps: s.Pcap, Sniff: s.Sniff, Ports: ports}
	if s.API != "" {
		evidence.API, err = s.api()
	}
	return evidence, err
}

func parsePorts(texts []string) ([]uint16, error) {
	var ports []uint16
	for _, text := range texts {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 || len(ports) == maxPorts {
			return nil, fmt.Errorf("--port %s: give up to %d ports, each 1 to 65535", text, maxPorts)
		}
		ports = append(ports, uint16(port))
	}
	return ports, nil
}

func checkFiles(paths []string) error {
	for i, path := range paths {
		if path == input.Stdin && slices.Contains(paths[:i], input.Stdin) {
			return errors.New("only one source can be standard input")
		}
		// The result names a source that failed, and would show the password.
		if _, err := os.Lstat(path); err != nil && address.HasSecret(path) {
			return fmt.Errorf("%q is a URL; evidence is read from files", address.Redact(path))
		}
	}
	return nil
}

func (s *Settings) api() (*sysreader.APIOptions, error) {
	password, err := secret("API password", s.APIPasswordFile, s.APIPassword)
	if err != nil {
		return nil, err
	}
	security, err := s.tls()
	if err != nil {
		return nil, err
	}
	return &sysreader.APIOptions{URL: s.API, Username: s.APIUsername, Password: password, TLS: security}, nil
}
