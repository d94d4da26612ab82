package mosquitto

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/access"
	"mqttaudit/sysreader/broker"
)

var (
	defaultLogTypes = []string{"error", "warning", "notice", "information"}
	allLogTypes     = slices.Concat(defaultLogTypes, []string{"subscribe", "unsubscribe", "debug", "websockets", "internal"})
	logDestinations = []string{"stdout", "stderr", "file", "syslog", "topic", "dlt", "android"}

	// optionName tells a setting that a later Mosquitto may have from a line of another kind of file.
	optionName = regexp.MustCompile(`^([a-z][a-z0-9_.]*|(plugin|auth)_opt_.+)$`)
)

// configFile is one file being read. A listener's or a bridge's section ends with its file.
type configFile struct {
	*configReader
	isMain   bool
	changed  time.Time   // this file, or the main one
	line     access.Line // the one being read; it may hold a secret
	listener *listenerSection
	bridge   *bridgeSection
	plugin   *pluginSection
}

type listenerSection struct {
	broker.ConfigListener
	anonymous *bool // listener_allow_anonymous, which outranks allow_anonymous
	gate      broker.Gate
	checks    checkSection
}

// set takes one line, and reports whether it is valid. Only the values of the options named here are kept, so no secret is.
func (f *configFile) set(option, value string) bool {
	c := &f.config
	switch option {
	case "include_dir":
		if f.isMain { // Mosquitto ignores one in an included file
			f.readDir(value)
		}
	case "persistence", "retained_persistence":
		return parseBool(value, &c.Persistence)
	case "persistence_location":
		f.persistenceLocation = value
	case "persistence_file":
		f.persistenceName = value
	case "sys_interval":
		c.SysInterval = time.Duration(parseCount(value)) * time.Second
	case "upgrade_outgoing_qos":
		return parseBool(value, &c.UpgradeOutgoingQoS)
	case "max_inflight_messages":
		c.MaxInflightMessages = parseCount(value)
	case "max_queued_messages":
		c.MaxQueuedMessages = parseCount(value)
	case "max_queued_bytes":
		c.MaxQueuedBytes = parseCount(value)
	case "global_max_connections", "global_max_clients":
		if limit := parseCount(value); limit > 0 {
			c.MaxConnections = min(limit, cmp.Or(c.MaxConnections, limit))
		}
	default:
		return optionName.MatchString(option) &&
			f.setLog(option, value) && f.setListener(option, value) && f.setSecurity(option, value) &&
			f.setChecks(option, value) && f.setBridge(option, value)
	}
	return value != ""
}

func (f *configFile) setLog(option, value string) bool {
	log := &f.config.Log
	word, rest := firstWord(value)
	switch option {
	case "log_dest":
		log.DefaultDestinations = false
		if word == "file" {
			log.File = rest
		}
		return addWord(&log.Destinations, word, slices.Contains(logDestinations, word))
	case "log_type":
		log.DefaultTypes = false
		return addWord(&log.Types, word, word == "all" || slices.Contains(allLogTypes, word))
	case "connection_messages":
		return parseBool(value, &log.ConnectionMessages)
	case "log_timestamp":
		return parseBool(value, &log.Timestamps)
	case "log_timestamp_format":
		log.TimestampFormat = value
	}
	return true
}

// addWord adds to a list that "none" empties, and reports whether the word is valid.
func addWord(list *[]string, word string, known bool) bool {
	if word == "none" {
		*list = nil
		return true
	}
	if known && !slices.Contains(*list, word) {
		*list = append(*list, word)
	}
	return known
}

func (f *configFile) setListener(option, value string) bool {
	l := f.listener
	word, rest := firstWord(value)
	switch option {
	case "listener":
		f.listener = &listenerSection{}
		f.listeners = append(f.listeners, f.listener)
		if address, _ := firstWord(rest); !strings.HasPrefix(address, "#") {
			f.listener.Address = address
		}
		return parsePort(word, &f.listener.Port)
	case "port":
		return parsePort(word, &f.unnamed.Port)
	case "bind_address":
		f.unnamed.Address = value
	case "protocol":
		l.WebSocket = word == "websockets"
		l.HTTP = word == "http_api"
	case "certfile":
		l.CertFile = value
		l.TLS = true
	case "psk_hint":
		l.TLS = true
	case "cafile":
		l.CAFile = value
	case "require_certificate":
		return parseBool(value, &l.RequireCertificate)
	case "mount_point":
		l.MountPoint = value
	case "max_connections":
		l.MaxConnections = parseCount(value)
	}
	return true
}

func (f *configFile) setSecurity(option, value string) bool {
	c := &f.config
	switch option {
	case "per_listener_settings":
		return parseBool(value, &c.PerListenerSettings)
	case "allow_anonymous":
		f.anonymous = &c.AllowAnonymous
		return parseBool(value, &f.security().AllowAnonymous)
	case "password_file":
		f.security().PasswordFile = value
	case "listener_allow_anonymous":
		f.listener.anonymous = new(bool)
		return parseBool(value, f.listener.anonymous)
	}
	return true
}

// security is the settings that a line here changes: the listener's own, or the broker's.
func (f *configFile) security() *broker.Security {
	if f.config.PerListenerSettings {
		return &f.listener.Security
	}
	return &f.config.Security
}

func parseBool(value string, into *bool) bool {
	word, _ := firstWord(value)
	*into = word == "true" || word == "1"
	return *into || word == "false" || word == "0"
}

func parsePort(word string, into *uint16) bool {
	port, err := strconv.ParseUint(word, 10, 16)
	*into = uint16(port)
	return err == nil
}

// parseCount reads the leading digits, as Mosquitto does. Anything else, such as -1 for no limit, is zero.
func parseCount(value string) int {
	digits := len(value) - len(strings.TrimLeft(value, "0123456789"))
	n, _ := strconv.ParseInt(value[:digits], 10, 32)
	return int(n)
}
