package host

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"

	"mqttaudit/sysreader/broker"
)

const (
	plainPort, tlsPort = 1883, 8883
	maxCertificateSize = 1 << 20
)

// candidate is a Broker that is being worked out.
type candidate struct {
	Broker
	process *process
	config  broker.Config
}

// inspect reads a process's configuration, and finds its listeners.
func inspect(p *process, q Query) *candidate {
	m := &candidate{process: p, Broker: Broker{Program: p.program, PID: p.PID, Owner: p.owner(), Trusted: p.trusted()}}
	place := broker.ConfigPlace{PID: p.PID, Program: p.program}
	p.program.Place(p.args, &place)
	if q.Config != nil {
		place.Path = q.Config.Path
	} else {
		place.Root, place.Dir, place.Started = p.root(place.Path), p.link("cwd"), p.started
	}
	m.Config = &place

	var err error
	m.config, err = p.program.ReadConfig(place)
	m.ConfigUnread = err != nil
	m.noteDenied(err)
	m.findListeners()
	return m
}

// placeOf is where to open a file that the broker names.
func (m *candidate) placeOf(file string) broker.ConfigPlace {
	return broker.ConfigPlace{Root: m.process.root(file), Dir: m.process.link("cwd")}
}

// noteDenied remembers a file that this user may not read.
func (m *candidate) noteDenied(err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrPermission) {
		m.NeedsRoot = append(m.NeedsRoot, failed.Path)
	}
}

func (m *candidate) findListeners() {
	inodes, known := socketInodes(m.process.Proc)
	expected := m.expectedPorts()
	for _, s := range m.process.listening() {
		port := s.address.Port()
		// Without root, a socket is known for the broker's by its user and its port.
		isOwn := inodes[s.inode] || !known && s.uid == m.process.uid && slices.Contains(expected, port)
		if !isOwn {
			continue
		}
		if i := slices.IndexFunc(m.Listeners, func(l Listener) bool { return l.Port == port }); i >= 0 {
			m.Listeners[i].Bound = append(m.Listeners[i].Bound, s.address.Addr())
			continue
		}
		l := Listener{At: netip.AddrPortFrom(reachable(s.address.Addr()), port), Bound: []netip.Addr{s.address.Addr()}}
		l.ConfigListener = broker.ConfigListener{Port: port, TLS: port == tlsPort, Security: m.config.Security}
		if i := slices.IndexFunc(m.config.Listeners, func(c broker.ConfigListener) bool { return c.Port == port }); i >= 0 {
			l.ConfigListener = m.config.Listeners[i]
		} else if !m.Program.OnlyMQTT {
			continue
		}
		switch {
		case !l.HTTP:
			m.Listeners = append(m.Listeners, l)
		case l.API && (m.API == nil || m.API.TLS):
			m.API = &l
		}
	}
	slices.SortFunc(m.Listeners, func(a, b Listener) int { return int(a.Port) - int(b.Port) })
}

// expectedPorts is where the broker should be listening.
func (m *candidate) expectedPorts() (ports []uint16) {
	for _, l := range m.config.Listeners {
		ports = append(ports, l.Port)
	}
	for _, text := range m.process.args.Values(m.Program.PortOptions...) {
		port, _ := strconv.ParseUint(text, 10, 16)
		ports = append(ports, uint16(port))
	}
	switch {
	case len(ports) > 0:
		return ports
	case !m.ConfigUnread:
		return []uint16{plainPort}
	case m.process.uid != 0: // root's sockets may be any program's
		return []uint16{plainPort, tlsPort}
	}
	return nil
}

// reachable turns "every address" into loopback.
func reachable(bound netip.Addr) netip.Addr {
	switch bound {
	case netip.IPv4Unspecified():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	}
	return bound
}

// best picks the listener that lets the auditor in, shows it most, and costs least. It is nil if there is none.
func best(listeners []Listener, q Query) *Listener {
	if len(listeners) == 0 {
		return nil
	}
	drawbacks := func(l Listener) (weight int) {
		for _, drawback := range []bool{ // the worst first
			l.Proxied,
			l.TLS && l.CertFile == "", // pre-shared keys
			q.WantsTLS && !l.TLS,
			l.RequireCertificate && !q.HasCertificate,
			!l.AllowAnonymous && !q.HasUsername && !l.RequireCertificate,
			l.MountPoint != "",
			q.HasCertificate && !l.RequireCertificate,
			l.MaxConnections > 0,
			l.WebSocket,
			l.TLS == l.At.Addr().IsLoopback(), // encryption is worth its cost only off loopback
		} {
			weight *= 2
			if drawback {
				weight++
			}
		}
		return weight
	}
	return new(slices.MinFunc(listeners, func(a, b Listener) int { return drawbacks(a) - drawbacks(b) }))
}

// reach finds the way into a container's network. Its addresses mean something else outside.
func (m *candidate) reach() {
	if m.Chosen == nil || m.process.sharesNetwork() {
		return
	}
	var err error
	m.Dial, err = m.process.dialer()
	if err != nil {
		m.Chosen = nil
		m.NeedsRoot = append(m.NeedsRoot, "the broker's network namespace")
	}
}

// findFiles finishes the Broker.
func (m *candidate) findFiles() *Broker {
	c := &m.config
	named := slices.Concat(c.Files, []string{m.Config.Path, c.ACLFile, c.DynamicSecurityFile, c.PersistenceFile, c.Log.File})
	for _, l := range c.Listeners {
		named = append(named, l.ACLFile, l.CertFile, l.CAFile)
	}
	for _, g := range c.Gates {
		for _, check := range g.Checks {
			named = append(named, check.File)
		}
	}
	for _, name := range named {
		if path := m.pathTo(name); path != "" {
			m.Files = append(m.Files, path)
		}
	}
	if m.Chosen != nil && m.Chosen.CertFile != "" {
		m.Certificate = m.readCertificate(m.Chosen.CertFile)
	}
	if m.API != nil && !m.process.sharesNetwork() {
		var err error
		if m.DialAPI, err = m.process.dialer(); err != nil {
			m.API = nil
		}
	}
	m.findLog()
	return &m.Broker
}

// pathTo is how this process reaches a file of the broker's. It is empty if it cannot.
func (m *candidate) pathTo(name string) string {
	if name == "" {
		return ""
	}
	place := m.placeOf(name)
	entry, err := place.Stat(name)
	if err != nil {
		return ""
	}
	return filepath.Join(place.Root, entry.Path)
}

// readCertificate returns a file's first certificate, or nil. The file may hold the key too.
func (m *candidate) readCertificate(name string) *x509.Certificate {
	data, err := m.placeOf(name).ReadFile(name, maxCertificateSize)
	m.noteDenied(err)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificate, _ := x509.ParseCertificate(block.Bytes)
			return certificate
		}
	}
	return nil
}
