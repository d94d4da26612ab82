package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/access"
	"mqttaudit/internal/input"
	"mqttaudit/internal/logins"
	"mqttaudit/internal/model"
	"mqttaudit/internal/report"
)

func accessCommand() *cobra.Command {
	var t target
	var out output[*model.Result]
	var tryPath string
	var drafts drafting
	cmd := &cobra.Command{
		Use:   "access [URL]",
		Short: "Show who may read and write what, and what they really use",
		Long: `List what each login may read and write, beside what its clients really use.
--try shows who would lose what under other rules. --draft writes rules that
allow only what is needed. It never changes the broker.

It exits 1 if --try breaks something that the policy allows. It exits 3 if the
broker's rules are not known, or if --try removes a right that may be in use.`,
		Example: `  sudo mqttaudit access -u auditor -o access.html
  sudo mqttaudit access -u auditor --try new.acl
  sudo mqttaudit access -u auditor --draft new.acl --history plant.db`,
		Args: cobra.MaximumNArgs(1),
	}
	period := addFor(cmd, time.Minute, "how long to listen") // a whole round of inference
	cmd.Flags().StringVar(&tryPath, "try", "", "say who would lose what under the rules in this `file`")
	drafts.addFlags(cmd)
	t.addFlags(cmd)
	t.addHistoryFlag(cmd)
	out.addFlags(cmd, report.Access)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.check(); err != nil {
			return err
		}
		tried, err := readTrial(tryPath)
		if err != nil {
			return err
		}
		p, err := t.plan(cmd, args, out.files)
		if err != nil {
			return err
		}
		if err := p.settings.Inputs.With("the rules to try", tryPath).CheckOutputs(out.files...); err != nil {
			return err
		}
		p.defaultToEverything()
		p.run.Top = 0
		if drafts != (drafting{}) {
			return drafts.run(cmd.Context(), p, *period, &out)
		}
		r, err := p.listen(cmd.Context(), *period, nil)
		if err != nil {
			return err
		}
		result := r.Finish()
		if tried != nil && result.Access != nil {
			rules, err := tried.parse(result.Broker.ACLDialect)
			if err != nil {
				return err
			}
			if !result.Rules.Takes(rules.Format()) {
				return fmt.Errorf("--try: %s is in another broker's format, so this one would not load it", tryPath)
			}
			result.Access = logins.Try(result, p.settings.Policy, rules)
		}
		if err := out.write(result); err != nil {
			return err
		}
		return exitFor(result.AccessOutcome())
	}
	return cmd
}

// trial is the file of --try. How it is read depends on the broker.
type trial struct {
	path string
	data []byte
}

// readTrial returns nil for no path. It fails at once for a file that no broker would load.
func readTrial(path string) (*trial, error) {
	if path == "" {
		return nil, nil
	}
	data, err := input.ReadUpTo(path, access.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("--try: %w", err)
	}
	t := &trial{path, data}
	if _, err = t.parse(access.FlashMQ); err != nil {
		_, err = t.parse(access.Mosquitto)
	}
	return t, err
}

func (t *trial) parse(dialect access.Dialect) (*access.Rules, error) {
	rules, err := dialect.Parse(t.path, t.data)
	if err != nil {
		return nil, fmt.Errorf("--try: %w", err)
	}
	return rules, nil
}
