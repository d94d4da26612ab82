package host

import (
	"net/netip"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"mqttaudit/sysreader/broker"
)

func TestBestListener(t *testing.T) {
	type config = broker.ConfigListener
	open := broker.Security{AllowAnonymous: true}
	secure := config{TLS: true, CertFile: "c"}
	mutual := config{TLS: true, CertFile: "c", RequireCertificate: true}
	for name, c := range map[string]struct {
		query         Query
		worse, better config
	}{
		"plain on loopback":       {Query{}, secure, config{}},
		"TLS for a CA":            {Query{WantsTLS: true}, config{}, secure},
		"no WebSocket":            {Query{}, config{WebSocket: true}, secure},
		"open without a login":    {Query{}, config{}, config{WebSocket: true, Security: open}},
		"no mount point":          {Query{HasUsername: true}, config{MountPoint: "a/", Security: open}, secure},
		"no certificate to show":  {Query{}, mutual, config{WebSocket: true}},
		"a certificate to show":   {Query{HasCertificate: true, WantsTLS: true}, secure, mutual},
		"no pre-shared keys":      {Query{}, config{TLS: true}, mutual},
		"no limit on connections": {Query{}, config{MaxConnections: 5}, secure},
	} {
		at := netip.MustParseAddrPort("127.0.0.1:1")
		require.Equal(t, c.better, best([]Listener{{ConfigListener: c.worse, At: at}, {ConfigListener: c.better, At: at}}, c.query).ConfigListener, name)
	}
}

func TestAnsweringPrefersTheExactAddress(t *testing.T) {
	var sockets []socket
	for _, address := range []string{"[::]:1883", "0.0.0.0:1883", "127.0.0.2:1883", "127.0.0.2:8883"} {
		sockets = append(sockets, socket{address: netip.MustParseAddrPort(address)})
	}
	for to, want := range map[string]string{"127.0.0.2:1883": "127.0.0.2:1883", "127.0.0.1:1883": "0.0.0.0:1883", "[::1]:1883": "[::]:1883"} {
		s, _ := answering(sockets, netip.MustParseAddrPort(to))
		require.Equal(t, want, s.address.String())
	}
	_, open := answering(sockets, netip.MustParseAddrPort("127.0.0.1:8883"))
	require.False(t, open)
}

func TestLocateSeesThroughBindMounts(t *testing.T) {
	disk := &procfs.MountInfo{MajorMinorVer: "8:1", Root: "/", MountPoint: "/"}
	host := []*procfs.MountInfo{disk}
	container := []*procfs.MountInfo{disk, {MajorMinorVer: "8:1", Root: "/srv/mqtt", MountPoint: "/etc/mosquitto"}}
	require.Equal(t, locate(host, "/srv/mqtt/acl"), locate(container, "/etc/mosquitto/acl"))
	require.Equal(t, locate(host, "/etc/mosquitto2"), locate(container, "/etc/mosquitto2"))
	require.NotEqual(t, locate(host, "/etc/mosquitto"), locate(container, "/etc/mosquitto"))
}
