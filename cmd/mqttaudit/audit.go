package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
)

func auditCommand() *cobra.Command {
	var t target
	var v verdict
	var baseline string
	cmd := &cobra.Command{
		Use:   "audit [URL]",
		Short: "Listen for a time, print the result and exit",
		Long: `Listen to a broker, and print what is wrong and what to do. Ctrl-C ends it early.

With no URL, it finds Mosquitto or EMQX on this machine. Run it with sudo for that.
A URL is mqtt://, mqtts://, ws://, wss:// or host[:port].
Given only files, it needs no broker and answers at once.`,
		Example: `  sudo mqttaudit audit
  mqttaudit audit broker.example -t 'site/#'
  mqttaudit audit mqtts://broker -u auditor --cafile ca.pem --for 5m --format json
  mqttaudit audit --log /var/log/mosquitto/mosquitto.log --snapshot mosquitto.db`,
		Args: cobra.MaximumNArgs(1),
	}
	period := addFor(cmd, time.Minute, "how long to listen")
	t.addFlags(cmd)
	t.addHistoryFlag(cmd)
	v.addFlags(cmd)
	cmd.Flags().StringVar(&baseline, "baseline", "", "compare with the result that was saved in this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := v.check(cmd); err != nil {
			return err
		}
		if err := v.readBaseline(baseline); err != nil {
			return err
		}
		p, err := t.plan(cmd, args, v.files)
		if err != nil {
			return err
		}
		p.defaultToEverything()
		return p.audit(cmd.Context(), *period, &v)
	}
	return cmd
}

// audit listens, records and writes the result. A history that cannot be
// written is reported last, so that it costs no result.
func (p *plan) audit(ctx context.Context, period time.Duration, v *verdict) error {
	p.run.Top = v.top
	r, keeper, err := p.listenAndRecord(ctx, period)
	if err != nil {
		return err
	}
	result := r.Finish()
	historyErr := keeper.Close(result, r.Meter.PeaksSince)
	err = v.conclude(result)
	if _, isExitCode := errors.AsType[exitCode](err); isExitCode && historyErr != nil {
		return historyErr
	}
	return errors.Join(err, historyErr)
}
