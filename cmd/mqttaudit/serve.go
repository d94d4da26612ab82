package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/history"
	"mqttaudit/internal/model"
	"mqttaudit/internal/run"
	"mqttaudit/internal/serve"
	"mqttaudit/internal/show"
	"mqttaudit/probe"
)

func serveCommand() *cobra.Command {
	s := &service{target: target{needsProbe: true}}
	cmd := &cobra.Command{
		Use:   "serve [URL]",
		Short: "Audit unattended, with history and Prometheus metrics",
		Long: `Audit until stopped, and log findings as they come and go. With --listen it serves
/metrics, /healthz and the current report. SIGHUP reloads the policy.`,
		Example: "  mqttaudit serve mqtt://broker -t 'site/#' --history mqttaudit.db --listen 9883",
		Args:    cobra.MaximumNArgs(1),
		RunE:    s.run,
	}
	s.addFlags(cmd)
	cmd.Flags().Lookup("topic").Usage = "`branch` to measure, repeatable; at least one is needed"
	s.addHistoryFlag(cmd)
	cmd.Flags().StringVar(&s.flags.Listen, "listen", "", "serve HTTP on this `address`; a port alone is on loopback")
	return cmd
}

// service is an unattended audit. One goroutine owns it.
type service struct {
	target
	plan    *plan
	keeper  *history.Keeper
	server  *serve.Server
	status  serve.Status
	journal serve.Journal
	hangup  chan os.Signal
}

func (s *service) run(cmd *cobra.Command, args []string) error {
	s.hangup = make(chan os.Signal, 1)
	signal.Notify(s.hangup, syscall.SIGHUP)
	p, err := s.target.plan(cmd, args, nil)
	switch {
	case err != nil:
		return err
	case p.run.Endpoint == nil:
		return errors.New("serve needs a broker, as in `mqttaudit serve mqtt://host -t 'site/#'`")
	case len(p.run.Branches) == 0:
		return errors.New("serve needs the branches to measure: add -t 'site/#', or `branches` in the policy")
	}
	p.run.Unattended = true
	s.plan = p
	s.journal.Log = notice
	s.status = serve.Status{Version: p.run.Version, Waiting: "connecting", PolicyOK: true}
	s.server = serve.New(s.status)
	if p.settings.Listen != "" {
		server, err := s.listen(p.settings.Listen)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	s.keeper, err = p.openHistory()
	if err != nil {
		return err
	}
	return s.audit(cmd.Context())
}

// audit connects, and publishes results until it is stopped.
func (s *service) audit(ctx context.Context) error {
	r := run.New(s.plan.run)
	connected, err := s.connect(ctx, r)
	if !connected {
		r.Close()
		return errors.Join(err, s.keeper.Close(nil, nil))
	}
	notice("auditing %s on %s", s.plan.run.Target(), show.List(s.plan.run.Branches, 5))
	for {
		began := time.Now()
		s.publish(r, r.Result())
		if !s.rest(ctx, r, history.RestAfter(time.Since(began))) {
			break
		}
	}
	last := r.Finish()
	notice("stopped: %s", last.Verdict())
	return s.keeper.Close(last, r.Meter.PeaksSince)
}

func (s *service) listen(address string) (io.Closer, error) {
	address, err := serve.Address(address)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := s.server.HTTP()
	go func() { _ = server.Serve(l) }()
	notice("serving http://%s/ with /metrics and /healthz", l.Addr())
	return server, nil
}

// connect loads the evidence, and then tries until the broker is up or the service is stopped.
func (s *service) connect(ctx context.Context, r *run.Run) (connected bool, err error) {
	if err := r.Load(ctx); err != nil {
		return false, err
	}
	for pause := time.Second / 2; ; pause = min(2*pause, 30*time.Second) {
		err := r.Connect(ctx)
		switch {
		case err == nil:
			return true, nil
		case ctx.Err() != nil:
			return false, nil //nolint:nilerr // being stopped is no failure
		case !probe.IsTemporary(err):
			return false, err
		case s.status.Waiting == "connecting":
			notice("%v; trying until it is up", err)
		}
		s.status.Waiting = err.Error()
		s.server.Publish(s.status)
		if !s.rest(ctx, r, pause) {
			return false, nil
		}
	}
}

// rest waits for a time or for a reload, and reports whether to go on.
func (s *service) rest(ctx context.Context, r *run.Run, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
	case <-s.hangup:
		err := s.reload(r)
		s.status.PolicyOK = err == nil
		if err != nil {
			notice("keeping the old policy: %v", err)
		}
	}
	return true
}

func (s *service) reload(r *run.Run) error {
	site, err := s.policyFile.Load()
	if err != nil {
		return err
	}
	if site.File == "" {
		return fmt.Errorf("there is no %s to reload", s.policyFile.Path())
	}
	r.SetPolicy(site)
	notice("reloaded %s", s.policyFile.Path())
	if !reflect.DeepEqual(site.Settings, s.plan.settings.Policy.Settings) {
		notice("its connection, evidence, history or listen settings changed; restart serve to use them")
	}
	return nil
}

func (s *service) publish(r *run.Run, result *model.Result) {
	s.journal.Note(result)
	s.status.Result = result
	if s.keeper != nil {
		err := s.keeper.Keep(result, r.Meter.PeaksSince)
		s.status.HistoryOK = new(err == nil)
	}
	s.server.Publish(s.status)
}
