package scene

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

// Stage is a Scene on real Mosquitto, over TLS.
type Stage struct {
	*Scene
	Broker *bt.Mosquitto
	Port   int    // the TLS listener's
	CAFile string // that signed its certificate
	Trust  *tls.Config

	clients map[*Client]*bt.Client
}

// Play connects the Scene's clients, and has them publish and ping until the test ends.
func (s *Scene) Play(t testing.TB, settings ...string) *Stage {
	ca := bt.NewCA(t)
	cert := ca.Issue(t, "127.0.0.1", time.Hour)
	st := &Stage{Scene: s, Port: bt.FreePort(t), CAFile: ca.File, clients: map[*Client]*bt.Client{}}
	listener := fmt.Sprintf("listener %d 127.0.0.1\ncertfile %s\nkeyfile %s", st.Port, cert.File, cert.KeyFile)
	st.Broker = bt.StartMosquitto(t, append(settings, listener)...)
	pem, err := os.ReadFile(ca.File)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	st.Trust = &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
	for _, c := range s.Clients {
		config := st.Trust.Clone()
		if c.TLS12 {
			config.MaxVersion = tls.VersionTLS12
		}
		client := bt.ConnectAs(t, bt.Loopback(st.Port), bt.Login{ID: c.ID, V311: !c.V5, TLS: config, Stalled: c.StallsAt > 0})
		for _, filter := range c.Filters {
			client.Subscribe(filter, c.QoS)
		}
		st.clients[c] = client
	}
	var actors sync.WaitGroup
	t.Cleanup(actors.Wait)
	sleep := func(d time.Duration) bool {
		select {
		case <-t.Context().Done():
			return false
		case <-time.After(d):
			return true
		}
	}
	for c, client := range st.clients {
		actors.Go(func() {
			for sleep(c.KeepAlive) {
				client.Sync()
			}
		})
	}
	actors.Go(func() {
		began := time.Now()
		for i := 0; i < len(s.Messages) && sleep(s.Messages[i].At-time.Since(began)); i++ {
			m := s.Messages[i]
			st.clients[m.By].Publish(m.Topic, m.By.QoS, make([]byte, m.Payload))
		}
	})
	return st
}
