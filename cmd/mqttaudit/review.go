package main

import (
	"errors"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/history"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/report"
	"mqttaudit/internal/review"
)

func reviewCommand() *cobra.Command {
	var t target
	var out output[*review.Review]
	query := history.Query{Since: 7 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "review [OLD.json NEW.json]",
		Short: "Show what changed among the wildcards, and who owns them",
		Long: `Compare a period of a history with the one before, or two saved results.
It lists changed wildcards, changed rates and expired approvals, and then each
owner's wildcards. It exits 0 whatever it finds.`,
		Example: "  mqttaudit review --history mqttaudit.db --since 7d -o review.html\n  mqttaudit review before.json after.json",
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&t.flags.History, "history", "", "the history `file` (default: the policy's)")
	cmd.Flags().Var((*policy.Duration)(&query.Since), "since", "length of the period, which ends now")
	cmd.Flags().StringVar(&query.Broker, "broker", "", "review only the broker with this `address` or site name")
	t.addPolicyFlag(cmd, policyUsage)
	out.addFlags(cmd, report.Review)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		endOnInterrupt()
		if err := out.check(); err != nil {
			return err
		}
		settings, err := t.load(cmd, nil)
		if err != nil {
			return err
		}
		if err := settings.Inputs.With("a saved result", args...).CheckOutputs(out.files...); err != nil {
			return err
		}
		collectEarly()
		records, err := readRecords(cmd, args, settings.History, query)
		if err != nil {
			return err
		}
		site := settings.Policy
		if site.File == "" { // the owners then come from the records
			site = nil
		}
		return out.write(review.Of(records, site))
	}
	return cmd
}

func readRecords(cmd *cobra.Command, results []string, historyPath string, query history.Query) ([]*review.Record, error) {
	switch {
	case len(results) == 2 && anyGiven(cmd, "history", "since", "broker"):
		return nil, errors.New("--history, --since and --broker are for a history, not for two results")
	case len(results) == 2:
		return between(results[0], results[1])
	case len(results) > 0 || historyPath == "":
		return nil, errors.New("name a history with --history FILE, or two saved results: `mqttaudit review OLD.json NEW.json`")
	case query.Since <= 0:
		return nil, errors.New("--since must be more than 0")
	}
	query.Now = time.Now()
	return history.Read(historyPath, query)
}

func between(oldPath, newPath string) ([]*review.Record, error) {
	before, err := readLook(oldPath)
	if err != nil {
		return nil, err
	}
	after, err := readLook(newPath)
	if err != nil {
		return nil, err
	}
	return []*review.Record{review.Between(before, after)}, nil
}

func readLook(path string) (*review.Look, error) {
	result, err := readResult(path)
	if err != nil {
		return nil, err
	}
	look := review.LookAt(result)
	runtime.GC() // so that what comes next takes the result's room
	return look, nil
}
