package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"mqttaudit/internal/config"
	"mqttaudit/internal/model"
	"mqttaudit/internal/report"
	"mqttaudit/internal/run"
	"mqttaudit/tui"
)

func watchCommand() *cobra.Command {
	var t target
	cmd := &cobra.Command{
		Use:     "watch [URL]",
		Short:   "Audit live in the terminal UI",
		Long:    "Show findings, subscriptions, clients, the topic tree and the broker as they change.\nPress ? for the keys.",
		Example: "  mqttaudit watch mqtt://broker -t 'site/#'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !isTerminal(os.Stdout) {
				return errors.New("watch needs a terminal; `mqttaudit audit` prints a result instead")
			}
			config, err := t.attended(cmd, args)
			if err != nil {
				return err
			}
			return t.watch(cmd.Context(), config)
		},
	}
	t.addFlags(cmd)
	t.addHistoryFlag(cmd)
	return cmd
}

func (t *target) watch(ctx context.Context, config run.Config) error {
	config.Notice = func(string, ...any) {} // the screen shows the gaps
	// A capture file is judged on its own clock.
	config.Live = config.Live || config.Pcaps == nil || slices.Contains(config.Pcaps, "-")
	k, err := t.keepHistory(&config)
	if err != nil {
		return err
	}
	r := run.New(config)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, ended := make(chan *model.Result), make(chan error, 1)
	go func() {
		defer cancel()
		if err := r.Start(ctx); err != nil {
			if ctx.Err() != nil { // the user gave up waiting
				err = nil
			}
			ended <- err
			return
		}
		r.Watch(ctx, func(result *model.Result) {
			_ = k.keep(r, result) // closing reports a failure
			select {
			case results <- result:
			case <-ctx.Done():
			}
		})
		r.Close()
		ended <- nil
	}()
	options := t.actions(r)
	options.Target, options.Results = config.Target(), results
	err = tui.Run(ctx, options)
	cancel()
	return errors.Join(err, <-ended, k.close(r, nil))
}

// actions is what the UI's keys do to a run.
func (t *target) actions(r *run.Run) tui.Options {
	return tui.Options{
		Tree: r.Meter.Tree,
		Export: func(result *model.Result, path string) error {
			// The policy may have been edited since the start.
			inputs := slices.Concat(t.protected, config.PolicyFile(t.policyFile).Inputs(nil))
			if err := inputs.CheckOutputs(path); err != nil {
				return err
			}
			return report.Audit.Save(path, result, report.Style{})
		},
		Approve: func(a tui.Approval) (string, error) {
			policy, err := t.approve(a)
			if err == nil {
				r.SetPolicy(policy)
			}
			return t.policyPath(), err
		},
		Why: func(ctx context.Context, filter string) (string, error) {
			d, err := r.Why(ctx, filter, whyFor)
			if err != nil {
				return "", err
			}
			return report.Why.String(d), nil
		},
		Size: func(_ context.Context, filter string) (string, error) {
			sized, err := r.Size(filter)
			if err != nil {
				return "", err
			}
			return report.Size.String(sized), nil
		},
		Peek: func(ctx context.Context, path string) (string, error) {
			m, err := r.Peek(ctx, path)
			if err != nil {
				return "", err
			}
			return report.Payload(m.Topic, m.Payload, m.Size), nil
		},
	}
}
