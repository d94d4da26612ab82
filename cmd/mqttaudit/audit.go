package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/run"
	"mqttaudit/internal/show"
)

func auditCommand() *cobra.Command {
	var t target
	var v verdict
	cmd := &cobra.Command{
		Use:   "audit [URL]",
		Short: "Listen for a time, print the result and exit",
		Long: `Listen to a broker, judge it by the site and print the result. Ctrl-C gives the
result so far. URL is mqtt://, mqtts://, ws://, wss:// or host[:port].
With only files as evidence, it needs no broker and returns at once.`,
		Example: `  mqttaudit audit broker.example -t 'site/#'
  mqttaudit audit mqtts://broker -u auditor --cafile ca.pem --for 5m --format json
  mqttaudit audit --log /var/log/mosquitto/mosquitto.log --snapshot mosquitto.db`,
		Args: cobra.MaximumNArgs(1),
	}
	period := addFor(cmd, time.Minute, "how long to listen")
	t.addFlags(cmd)
	t.addHistoryFlag(cmd)
	v.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := v.check(cmd); err != nil {
			return err
		}
		config, err := t.attended(cmd, args)
		if err != nil {
			return err
		}
		config.Top = v.top
		return t.auditFor(cmd.Context(), config, *period, &v)
	}
	return cmd
}

func addFor(cmd *cobra.Command, standard time.Duration, usage string) *time.Duration {
	cmd.Flags().Var((*policy.Duration)(&standard), "for", usage)
	return &standard
}

// listen runs an audit for a time, or until it is interrupted.
func listen(ctx context.Context, config run.Config, period time.Duration) (*model.Result, error) {
	_, result, err := listenWith(ctx, config, period, nil)
	return result, err
}

// listenWith also records as it goes, so that a long audit has hourly figures.
func listenWith(ctx context.Context, config run.Config, period time.Duration, k *keeper) (*run.Run, *model.Result, error) {
	config.StreamFor = period
	r := run.New(config)
	if err := r.Start(ctx); err != nil {
		return nil, nil, err
	}
	if config.Live {
		stop := k.follow(r)
		wait(ctx, r, period)
		stop()
	}
	return r, r.Finish(), nil
}

// wait shows progress on a terminal.
func wait(ctx context.Context, r *run.Run, period time.Duration) {
	var refresh <-chan time.Time
	if isTerminal(os.Stderr) {
		refresh = time.Tick(time.Second)
		defer fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	for began, done := time.Now(), time.After(period); ; {
		select {
		case <-done:
			return
		case <-ctx.Done():
			r.Interrupted(fmt.Sprintf("stopped after %s of %s", show.Duration(time.Since(began)), show.Duration(period)))
			return
		case <-refresh:
			t := r.Meter.Totals()
			fmt.Fprintf(os.Stderr, "\r\x1b[Klistening %s of %s · %s · %s · Ctrl-C ends early", show.Duration(time.Since(began)), show.Duration(period),
				show.Plural(t.Topics, "topic"), show.Rate(t.Windows.Last10s.Rate))
		}
	}
}
