package main

import (
	"cmp"
	"errors"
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
		Long: `Review a period of a history against the one before it, or one saved result against
another: new, gone, widened and narrowed wildcards, changed rates and expired
approvals, then the register by owner. It exits 0 whatever it finds.`,
		Example: "  mqttaudit review --history mqttaudit.db --since 7d -o review.html\n  mqttaudit review before.json after.json",
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&t.History, "history", "", "the history `file` (default: the policy's)")
	cmd.Flags().Var((*policy.Duration)(&query.Since), "since", "length of the period, which ends now")
	cmd.Flags().StringVar(&query.Broker, "broker", "", "review only the broker with this `address` or site name")
	t.addPolicyFlag(cmd)
	out.addFlags(cmd, report.Review)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := out.check(); err != nil {
			return err
		}
		if t.policy, err = t.loadPolicy(); err != nil {
			return err
		}
		if err := t.inputs().With("a saved result", args...).CheckOutputs(out.files...); err != nil {
			return err
		}
		path, changed := cmp.Or(t.History, t.beside(t.policy.Settings.History)), cmd.Flags().Changed
		var records []*review.Record
		switch {
		case len(args) == 2 && (changed("history") || changed("since") || changed("broker")):
			return errors.New("--history, --since and --broker are for a history, not for two results")
		case len(args) == 2:
			records, err = between(args[0], args[1])
		case len(args) > 0 || path == "":
			return errors.New("name a history with --history FILE, or two saved results: `mqttaudit review OLD.json NEW.json`")
		case query.Since <= 0:
			return errors.New("--since must be more than 0")
		default:
			query.Now = time.Now()
			records, err = history.Read(path, query)
		}
		if err != nil {
			return err
		}
		if t.policy.File == "" {
			t.policy = nil
		}
		return out.write(review.Of(records, t.policy))
	}
	return cmd
}

func between(oldPath, newPath string) ([]*review.Record, error) {
	before, err := readResult(oldPath)
	if err != nil {
		return nil, err
	}
	after, err := readResult(newPath)
	if err != nil {
		return nil, err
	}
	return []*review.Record{review.Between(before, after)}, nil
}
