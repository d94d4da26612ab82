package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"mqttaudit/internal/address"
	"mqttaudit/internal/host"
	"mqttaudit/internal/run"
	"mqttaudit/internal/show"
	"mqttaudit/internal/sockets"
	"mqttaudit/probe"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/broker"
)

// Discovery is what was found on this machine.
type Discovery struct {
	*host.Broker
	// These are set if no flag or key named those.
	GaveURL, GaveLog, GaveAPI bool
}

// MayBeImpostor reports whether the URL is that of a stranger's process, which must be sent no login.
func (d *Discovery) MayBeImpostor() bool { return d != nil && d.GaveURL && !d.Trusted }

// Discover looks for the broker on this machine, and fills in the settings that
// nothing else gives. Without useBroker it names no URL.
func (c *Config) Discover(ctx context.Context, useBroker bool) error {
	hasURL := useBroker && c.Broker != ""
	hasEvidence := len(c.Log)+len(c.Snapshot)+len(c.Pcap) > 0 || c.Sniff != "" || c.API != ""
	if c.NoDiscover || hasEvidence && !hasURL {
		return nil
	}
	q := host.Query{Config: c.namedConfig(), HasUsername: c.Username != "", HasCertificate: c.Cert != ""}
	q.WantsTLS = c.Cert != "" || c.CAFile != ""
	if c.Broker != "" {
		var err error
		q.URL, err = address.Parse(c.Broker)
		if err != nil {
			return err
		}
	}
	found, err := host.Find(ctx, q)
	if _, isSeveral := errors.AsType[host.SeveralError](err); isSeveral {
		return err
	}
	if err != nil {
		c.noteNothingFound(q, err)
		return nil
	}
	c.use(found)
	return nil
}

func (c *Config) noteNothingFound(q host.Query, err error) {
	switch {
	case q.URL == nil:
		c.notice("%v", err)
	case errors.Is(err, host.ErrUnsupported) && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, q.URL.Hostname()) && len(c.Log) == 0:
		c.notice("%v; name them with --log and --broker-config", err)
	}
}

// use makes what was found the lowest layer.
func (c *Config) use(found *host.Broker) {
	d := &Discovery{Broker: found, GaveURL: c.Broker == "" && found.Chosen != nil, GaveLog: len(c.Log) == 0 && found.Log != ""}
	c.Found = d
	if d.GaveURL {
		c.Broker = found.Chosen.URL()
	}
	if d.GaveLog {
		c.Log = append(slices.Clone(found.OlderLogs), found.Log)
	}
	// A key is for the API that the user has in mind, so a stranger's process is not sent it.
	d.GaveAPI = c.API == "" && found.API != nil && found.Trusted && c.hasAPIKey()
	if d.GaveAPI {
		c.API = found.API.URL()
	}
	if len(c.Log) > 0 { // then no other log is missed
		found.DeniedLog, found.LogError = "", nil
	}
	c.Inputs = c.Inputs.With("one of the broker's files", found.Files...)
	if found.Log != "" {
		c.Inputs = c.Inputs.With("the broker's log", append(logFiles(found.Log), found.OlderLogs...)...)
	}
	if d.MayBeImpostor() && c.hasLogin() {
		c.notice("process %d belongs to the user %s, so it is sent no login; if it is the real broker, name its URL, %s", found.PID, found.Owner, c.Broker)
		c.Username, c.Password, c.PasswordFile, c.Header = "", "", "", nil
	}
}

func (c *Config) hasLogin() bool {
	return c.Password != "" || c.PasswordFile != "" || c.Username != "" || len(c.Header) > 0
}

func (c *Config) hasAPIKey() bool { return c.APIPassword != "" || c.APIPasswordFile != "" }

// namedConfig is the configuration that a flag or key names, or nil.
func (c *Config) namedConfig() *broker.ConfigPlace {
	if c.BrokerConfig == "" {
		return nil
	}
	return &broker.ConfigPlace{Path: c.BrokerConfig}
}

// addHost adds the configuration and the sockets to the evidence.
func (c *Config) addHost(e *run.Evidence) {
	e.Config = c.namedConfig()
	if d := c.Found; d != nil {
		if d.Config != nil {
			e.Config = d.Config
		}
		e.Sockets = d.sockets()
		if d.GaveAPI && d.DialAPI != nil {
			e.API.Transport = &http.Transport{DialContext: d.DialAPI, TLSClientConfig: e.API.TLS}
		}
	}
	e.ACL = c.ACL
}

func (d *Discovery) sockets() *sockets.Place {
	if len(d.Listeners) == 0 {
		return nil
	}
	place := &sockets.Place{PID: d.PID}
	for _, l := range d.Listeners {
		for _, bound := range l.Bound {
			place.Listeners = append(place.Listeners, sockets.Listener{Port: l.Port, Address: bound, TLS: l.TLS, WebSocket: l.WebSocket})
		}
	}
	return place
}

// adapt gives an endpoint the way to the listener, and its certificate. A URL that the user
// named is sent the login, so there a stranger's process does not get to say what to trust.
func (c *Config) adapt(e *probe.Endpoint) {
	if d := c.Found; d != nil && (d.GaveURL || d.Trusted && c.CAFile == "") {
		e.Dial, e.Trusted = d.Dial, d.Certificate
	}
}

// sayFound tells the user what discovery added to an audit.
func (c *Config) sayFound(audit run.Config) {
	d := c.Found
	if d == nil {
		return
	}
	if d.Config == nil {
		c.notice("port %d is on this machine, so using its socket counters", d.Listeners[0].Port)
		return
	}
	found := fmt.Sprintf("found %s, process %d", d.Program.Title, d.PID)
	if e := audit.Endpoint; e != nil {
		found += ", at " + e.String()
		if e.Dial != nil {
			found += " in its own network namespace"
		}
	}
	c.notice("%s", found)
	if used := c.used(audit); len(used) > 0 {
		c.notice("using %s", show.List(used, len(used)))
	}
	c.sayUnused()
	if d.LogError != nil {
		c.notice("going on without its log: %v", d.LogError)
	}
	denied := d.NeedsRoot
	if d.DeniedLog != "" {
		denied = append([]string{d.DeniedLog}, denied...)
	}
	if len(denied) > 0 {
		c.notice("only root can read %s; run this with sudo", show.List(denied, 5))
	}
}

// sayUnused tells how to use what was found and left alone.
func (c *Config) sayUnused() {
	d := c.Found
	if len(d.Listeners) == 0 && d.ConfigUnread && !d.Program.OnlyMQTT {
		c.notice("its configuration cannot be read, so its MQTT port is not known; name the URL")
	}
	switch {
	case d.API == nil || c.API != "":
	case c.hasAPIKey():
		c.notice("process %d belongs to the user %s, so it is sent no API key; if it is the real broker, pass --api %s", d.PID, d.Owner, d.API.URL())
	default:
		c.notice("its API at %s lists every client and subscription; put %s in %s, and its secret in %s",
			d.API.URL(), d.Program.APIKey, APIUsernameVariable, APIPasswordVariable)
	}
}

func (c *Config) used(audit run.Config) (used []string) {
	d := c.Found
	if d.Config.Path != "" && !d.ConfigUnread {
		used = append(used, "its configuration")
	}
	if d.GaveLog {
		log := sysreader.LogName(d.Log)
		if older := len(audit.Logs) - 1; older > 0 {
			log += " (+" + show.Count(older) + " rotated)"
		}
		used = append(used, log)
	}
	if d.GaveAPI {
		used = append(used, "the API at "+c.API)
	}
	if audit.Sockets != nil {
		used = append(used, "its sockets")
	}
	return used
}
