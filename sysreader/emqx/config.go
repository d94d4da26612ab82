package emqx

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mqttaudit/sysreader/broker"
)

// Where the Debian and RPM packages put it.
const packageRoot, packageEtc = "/usr/lib/emqx", "/etc/emqx"

var generatedConfig = regexp.MustCompile(`configs/app\.[\d.]+\.config$`)

// Program is how EMQX is found on its machine.
var Program = &broker.Program{
	Title: "EMQX", Command: "beam.smp", ConfigName: "emqx.conf", User: "emqx", ImageUser: 1000,
	Is: func(l broker.Launch) bool {
		return l.Last("-emqx_data_dir") != "" || generatedConfig.MatchString(l.Last("-config")) && strings.HasPrefix(l.Last("-name", "-sname"), "emqx")
	},
	Place: func(l broker.Launch, place *broker.ConfigPlace) {
		etc := path.Join(l.Last("-root"), "etc")
		if l.Last("-root") == packageRoot {
			etc = packageEtc
		}
		env, _ := place.Environment() // it takes root, and reading the rules says so
		place.Path = path.Join(cmp.Or(env["EMQX_ETC_DIR"], etc), "emqx.conf")
	},
	ReadConfig: ReadConfig,
	APIKey:     "an API key from the dashboard's System, API Key",
}

var defaultPorts = map[string]string{"tcp": "1883", "ssl": "8883", "ws": "8083", "wss": "8084"}

// ReadConfig reads base.hocon, cluster.hocon, emqx.conf and the EMQX_ variables, each of which outranks the one before.
func ReadConfig(place broker.ConfigPlace) (broker.Config, error) {
	l, err := readLayers(place)
	config := broker.Config{Files: l.files}
	if err != nil {
		return config, err
	}
	// The first with a port counts, so that the dashboard's is never taken for MQTT.
	config.Listeners = slices.Concat(dashboards(l.live), dashboards(l.atStart), l.listeners(l.live), l.listeners(l.atStart))
	config.Log = l.log()
	config.ACLFile = l.authorization(l.live).file()
	return config, nil
}

func portOf(bind string) uint16 {
	port, _ := strconv.ParseUint(bind[strings.LastIndex(bind, ":")+1:], 10, 16)
	return uint16(port)
}

func dashboards(root *setting) (list []broker.ConfigListener) {
	for scheme, bind := range map[string]string{"http": "18083", "https": "0"} {
		s := root.at("dashboard.listeners." + scheme)
		if port := portOf(s.or("bind", bind)); port != 0 && s.isOn(true) {
			list = append(list, broker.ConfigListener{Port: port, HTTP: true, API: true, TLS: scheme == "https"})
		}
	}
	return list
}

// eachListener calls f for those that are on. Each kind has one called default, unless that was deleted.
func eachListener(root *setting, f func(kind string, s *setting)) {
	for _, kind := range slices.Sorted(maps.Keys(defaultPorts)) {
		named := map[string]*setting{"default": newObject()}
		if s := root.at("listeners." + kind); s != nil {
			maps.Copy(named, s.fields)
		}
		for _, name := range slices.Sorted(maps.Keys(named)) {
			if s := named[name]; s.fields != nil && s.isOn(true) {
				f(kind, s)
			}
		}
	}
}

func (l *layers) listeners(root *setting) (list []broker.ConfigListener) {
	checksLogins := len(authenticatorsIn(root)) > 0
	eachListener(root, func(kind string, s *setting) {
		c := broker.ConfigListener{
			Port: portOf(s.or("bind", defaultPorts[kind])), MountPoint: s.or("mountpoint", ""), Proxied: s.or("proxy_protocol", "") == "true",
			WebSocket: strings.HasPrefix(kind, "ws"), TLS: kind == "ssl" || kind == "wss",
		}
		authn := s.or("enable_authn", "true")
		c.AllowAnonymous = authn == "false" || authn == "true" && !checksLogins
		if c.WebSocket {
			c.Path = s.or("websocket.mqtt_path", "/mqtt")
		}
		if c.TLS {
			c.CertFile = l.resolve(s.or("ssl_options.certfile", "${EMQX_ETC_DIR}/certs/cert.pem"))
			c.RequireCertificate = s.or("ssl_options.verify", "") == "verify_peer" && s.or("ssl_options.fail_if_no_peer_cert", "") == "true"
		}
		list = append(list, c)
	})
	return list
}

// log goes by the start script's choice of file or console, unless a setting says otherwise.
func (l *layers) log() (log broker.LogConfig) {
	handler := l.env["EMQX_DEFAULT_LOG_HANDLER"]
	if l.live.at("log.console").isOn(handler != "file") {
		log.Destinations = []string{"stdout"}
	}
	file := l.live.at("log.file")
	for _, s := range []*setting{l.live.at("log.file_handlers.default"), file.at("default"), file} {
		named := s.or("path", s.or("to", s.or("file", "")))
		if s.isOn(file.isOn(handler == "file" || l.envErr != nil)) && (s != nil || file == nil) {
			log.File, log.Numbered = l.resolve(cmp.Or(named, "${EMQX_LOG_DIR}/emqx.log")), true
		}
		if s != nil {
			break
		}
	}
	return log
}

// authorization takes the defaults of 5.x where nothing is set.
func (l *layers) authorization(root *setting) authorization {
	a := authorization{NoMatch: root.or("authorization.no_match", "allow"), Authenticators: authenticatorsIn(root)}
	sources := root.at("authorization.sources")
	if sources == nil {
		a.Sources = []source{{Type: fileSource, Path: path.Join(l.etcDir(), "acl.conf")}}
	}
	for _, s := range sources.items() {
		own := source{Type: s.or("type", fileSource)}
		if own.Type == fileSource {
			own.Path = l.resolve(s.or("path", "${EMQX_ETC_DIR}/acl.conf"))
		}
		if s.isOn(true) {
			a.Sources = append(a.Sources, own)
		}
	}
	eachListener(root, func(_ string, s *setting) {
		a.Mounted = a.Mounted || s.or("mountpoint", "") != ""
		a.Proxied = a.Proxied || s.or("proxy_protocol", "") == "true"
	})
	return a
}

func authenticatorsIn(root *setting) (list []authenticator) {
	all := root.at("authentication").items()
	eachListener(root, func(_ string, s *setting) { all = append(all, s.at("authentication").items()...) })
	for _, s := range all {
		if s.isOn(true) {
			list = append(list, authenticator{Mechanism: s.or("mechanism", ""), Backend: s.or("backend", "")})
		}
	}
	return list
}
