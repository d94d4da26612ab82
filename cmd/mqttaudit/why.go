package main

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/address"
	"mqttaudit/internal/diagnose"
	"mqttaudit/internal/model"
	"mqttaudit/internal/report"
	"mqttaudit/internal/run"
	"mqttaudit/probe"
)

const (
	whyFor                  = 10 * time.Second
	comparePasswordVariable = "MQTTAUDIT_COMPARE_PASSWORD"
)

type why struct {
	target
	out                        output[*model.Diagnosis]
	period                     *time.Duration
	client, compare, compareAs string
}

func whyCommand() *cobra.Command {
	var w why
	cmd := &cobra.Command{
		Use:   "why [URL] FILTER",
		Short: "Explain why a filter, or another client, receives nothing",
		Long: `Test a filter against a broker, compare it with what is really published, and give
the cause and the corrected filter. With --client, diagnose someone else's subscriber
from the evidence flags instead. Exit code 0 means that it receives, and 1 that it does not.`,
		Example: `  mqttaudit why mqtt://broker 'home/+/Temperature'
  mqttaudit why mqtt://broker 'site/a/#' -u hmi --compare-username admin
  mqttaudit why mqtt://broker --client hmi-2 --log /var/log/mosquitto/mosquitto.log`,
		Args: cobra.MaximumNArgs(2),
		RunE: w.run,
	}
	w.period = addFor(cmd, whyFor, "the longest that the whole command takes")
	cmd.Flags().StringVar(&w.client, "client", "", "diagnose the client with this `ID`")
	cmd.Flags().StringVar(&w.compareAs, "compare-username", "", "listen as this `name` too, with "+comparePasswordVariable)
	cmd.Flags().StringVar(&w.compare, "compare", "", "listen on this second `URL` too")
	w.addFlags(cmd)
	w.out.addFlags(cmd, report.Why)
	return cmd
}

func (w *why) run(cmd *cobra.Command, args []string) error {
	var filter string
	switch {
	case w.client != "" && len(args) > 1:
		return errors.New("give a filter or --client, not both")
	case w.client == "" && len(args) == 0:
		return errors.New("name a broker and a filter, as in `mqttaudit why mqtt://host 'site/#'`")
	case w.client == "":
		// A URL in the filter is a mistake worth diagnosing, but the result repeats the filter.
		filter = address.Redact(args[len(args)-1])
		args = args[:len(args)-1]
		if len(args) == 0 && strings.Contains(filter, "://") {
			return errors.New("name a filter after the URL, in quotes: a shell takes a bare # for a comment")
		}
	}
	config, err := w.resolve(cmd, args)
	if err = cmp.Or(err, w.out.check(), w.protected.CheckOutputs(w.out.files...)); err != nil {
		return err
	}
	var d *model.Diagnosis
	if w.client != "" {
		d, err = run.WhyClient(cmd.Context(), config, w.client, *w.period)
	} else {
		d, err = w.filter(cmd, config, filter)
	}
	if err != nil {
		return err
	}
	if err := w.out.write(d); err != nil || d.Verdict == model.Receives {
		return err
	}
	if d.Verdict == model.Unseen {
		return exitIncomplete
	}
	return exitFindings
}

func (w *why) filter(cmd *cobra.Command, config run.Config, filter string) (*model.Diagnosis, error) {
	if config.Endpoint == nil {
		return run.WhyMeasured(cmd.Context(), config, filter, *w.period)
	}
	if err := run.CheckClientID(cmd.Context(), config); err != nil {
		return nil, err
	}
	o := diagnose.Options{Endpoint: config.Endpoint, Filter: filter, For: *w.period}
	var err error
	if o.Compare, err = w.second(config.Endpoint); err != nil {
		return nil, err
	}
	if w.out.format == "text" {
		p := report.NewPrinter(os.Stdout, styleOf(os.Stdout))
		w.out.style.StepsShown = true
		o.Progress = func(step string) {
			report.Step(p, step)
			_ = p.Flush() // the result's own write reports a failure
		}
	}
	return diagnose.Filter(cmd.Context(), o)
}

// second is the login or broker to compare with, or nil.
func (w *why) second(first *probe.Endpoint) (*probe.Endpoint, error) {
	if w.compare == "" && w.compareAs == "" {
		return nil, nil
	}
	e := *first
	e.ClientID = "" // on one broker, the two would evict each other
	if w.compare != "" {
		u, err := address.Parse(w.compare)
		if err != nil {
			return nil, err
		}
		if e.URL = u; u.User != nil {
			e.Username = u.User.Username()
			e.Password, _ = u.User.Password()
		}
	}
	if w.compareAs != "" {
		e.Username, e.Password = w.compareAs, os.Getenv(comparePasswordVariable)
	}
	return &e, nil
}
