package main

import (
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/doctor"
	"mqttaudit/internal/report"
)

// doctorPeriod is longer than Mosquitto's usual time between two counts.
const doctorPeriod = 15 * time.Second

func doctorCommand() *cobra.Command {
	var t target
	var out output[*doctor.Report]
	cmd := &cobra.Command{
		Use:   "doctor [URL]",
		Short: "Say what an audit cannot see, and how to see it",
		Long: `Listen briefly, and say what an audit cannot see. Then give the smallest safe steps
to see it, each with its cost. It changes nothing itself.

It exits 0 if nothing is missing, whatever the findings, and 3 if something is.`,
		Example: `  sudo mqttaudit doctor
  mqttaudit doctor mqtts://broker -u auditor --log mosquitto.log`,
		Args: cobra.MaximumNArgs(1),
	}
	period := addFor(cmd, doctorPeriod, "how long to listen")
	t.addFlags(cmd)
	t.addHistoryFlag(cmd)
	out.addFlags(cmd, report.Doctor)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.check(); err != nil {
			return err
		}
		p, err := t.plan(cmd, args, out.files)
		if err != nil {
			return err
		}
		p.defaultToEverything()
		keeper, err := p.openHistory()
		if err != nil {
			return err
		}
		defer keeper.Close(nil, nil) //nolint:errcheck // it records no run
		r, err := p.listen(cmd.Context(), *period, nil)
		if err != nil {
			return err
		}
		examined := doctor.Examine(r.Finish())
		if err := out.write(examined); err != nil {
			return err
		}
		if examined.Step != nil {
			return exitIncomplete
		}
		return nil
	}
	return cmd
}
