// Package serve shows an unattended audit over HTTP and in a log.
package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"mqttaudit/internal/model"
	"mqttaudit/internal/report"
	"mqttaudit/internal/show"
)

// Status is what is served. It never changes once published.
type Status struct {
	Version string
	// Result is nil until the broker has been reached, and Waiting says why.
	Result  *model.Result
	Waiting string
	// HistoryOK is nil if no history is kept.
	HistoryOK *bool
	PolicyOK  bool // the last reload worked
}

// lost says why the broker is not being audited, or is empty.
func (s *Status) lost() string {
	if s.Result == nil {
		return s.Waiting
	}
	return s.Result.Broker.Offline
}

// outcome is the Result's. Before there is one, nothing has been checked.
func (s *Status) outcome() model.Outcome {
	if s.Result == nil {
		return model.Incomplete
	}
	return s.Result.Outcome
}

// Server serves the latest Status.
type Server struct {
	status    atomic.Pointer[Status]
	rendering sync.Mutex // keeps reports to one core, however many are asked for
	counting  sync.Mutex
	observed  float64 // the most seconds that were served
}

// New returns a Server with a first Status.
func New(first Status) *Server {
	s := new(Server)
	s.Publish(first)
	return s
}

// Publish replaces the Status.
func (s *Server) Publish(status Status) { s.status.Store(&status) }

// Address completes what --listen takes. Without a host it is loopback, because
// the report names a plant's clients and needs no login.
func Address(listen string) (string, error) {
	if !strings.Contains(listen, ":") {
		listen = ":" + listen
	}
	host, port, err := net.SplitHostPort(listen)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", errors.New("--listen takes a port, such as 9883, or a host and port, such as 192.0.2.7:9883")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

// HTTP returns a server that a slow client cannot hold up.
func (s *Server) HTTP() *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: namespace}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /healthz", s.health)
	for _, path := range []string{"/{$}", "/report", "/report.html"} {
		mux.HandleFunc("GET "+path, s.report("html", "text/html; charset=utf-8"))
	}
	mux.HandleFunc("GET /report.json", s.report("json", "application/json"))
	return &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 16 << 10}
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if why := s.status.Load().lost(); why != "" {
		http.Error(w, "the broker is out of reach: "+show.Text(why), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *Server) report(name, contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		result := s.status.Load().Result
		if result == nil {
			http.Error(w, "there is no result until the broker has been reached", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if err := s.render(w, name, result); err != nil {
			panic(http.ErrAbortHandler) // so that a part is not taken for the whole
		}
	}
}

// render sends a report as it is made.
func (s *Server) render(w io.Writer, name string, result *model.Result) error {
	format, err := report.Audit.Named(name)
	if err != nil {
		return err
	}
	s.rendering.Lock()
	defer s.rendering.Unlock()
	return format.Write(yielding{w, &s.rendering}, result, report.Style{})
}

// yielding gives up a lock while it writes, so that a slow client holds up no other.
type yielding struct {
	client io.Writer
	held   *sync.Mutex
}

func (y yielding) Write(data []byte) (int, error) {
	y.held.Unlock()
	defer y.held.Lock()
	return y.client.Write(data)
}
