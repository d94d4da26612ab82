package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/report"
	"mqttaudit/internal/size"
	"mqttaudit/internal/topic"
)

type sizing struct {
	target
	out              output[*size.Result]
	period           *time.Duration
	options          size.Options
	description      size.Description
	interval, outage policy.Duration
}

func sizeCommand() *cobra.Command {
	s := sizing{target: target{needsProbe: true}, interval: policy.Duration(time.Second)}
	cmd := &cobra.Command{
		Use:   "size [URL FILTER...]",
		Short: "Measure or calculate what a filter would cost",
		Long: `Measure the messages and bytes of each filter on a broker.
With --publishers, calculate them instead, with no broker.
A quiet minute hides the peak: if you can, restart a gateway while it listens.`,
		Example: `  mqttaudit size mqtt://broker 'site/#' 'site/+/+/+/telemetry/#' --for 5m --retained
  mqttaudit size --publishers 40 --tags 60 --interval 1s --payload 280 --topic-length 60 --qos 1
  mqttaudit size mqtt://broker 'site/#' --outage 20m --consumer-rate 5000 --scale 40`,
		RunE: s.run,
	}
	s.period = addFor(cmd, time.Minute, "how long to listen")
	f := cmd.Flags()
	f.IntVar(&s.options.QoS, "qos", 1, "the subscriber's `QoS`, for the wire cost")
	f.IntVar(&s.description.Publishers, "publishers", 1, "calculate for this `number` of publishers")
	f.IntVar(&s.description.Tags, "tags", 1, "`number` of topics that each publishes")
	f.Var(&s.interval, "interval", "time between a topic's messages")
	f.IntVar(&s.description.Payload, "payload", 0, "payload `bytes`")
	f.IntVar(&s.description.TopicLength, "topic-length", 60, "topic name `bytes`")
	f.Var(&s.outage, "outage", "what if the consumer is away for this long")
	f.Float64Var(&s.options.ConsumerRate, "consumer-rate", 0, "`messages` a second that one consumer handles")
	f.Float64Var(&s.options.Scale, "scale", 0, "multiply the measured burst by this `number` of gateways")
	s.addFlags(cmd)
	s.out.addFlags(cmd, report.Size)
	return cmd
}

func (s *sizing) run(cmd *cobra.Command, args []string) error {
	s.options.OutageSeconds = time.Duration(s.outage).Seconds()
	s.description.IntervalSeconds = time.Duration(s.interval).Seconds()
	s.description.V311 = s.flags.Protocol == "3.1.1"
	if err := s.checkOptions(cmd); err != nil {
		return err
	}
	if err := s.out.check(); err != nil {
		return err
	}
	if anyGiven(cmd, "publishers", "tags", "interval", "payload", "topic-length") {
		return s.calculate(cmd, args)
	}
	return s.measure(cmd, args)
}

const (
	maxFigure  = 1_000_000_000
	maxPayload = 1 << 28
)

// within is false for NaN too.
func within[T int | float64](x, least, most T) bool { return x >= least && x <= most }

func (s *sizing) checkOptions(cmd *cobra.Command) error {
	o := s.options
	zeroRateGiven := o.ConsumerRate == 0 && anyGiven(cmd, "consumer-rate")
	switch {
	case !within(o.QoS, 0, 2):
		return errors.New("--qos is 0, 1 or 2")
	case !within(o.ConsumerRate, 0, maxFigure) || !within(o.Scale, 0, maxFigure) || zeroRateGiven:
		return errors.New("--consumer-rate and --scale must be above 0, and at most a billion")
	}
	return nil
}

func (s *sizing) calculate(cmd *cobra.Command, args []string) error {
	d := s.description
	switch {
	case len(args) > 0 || s.options.Scale > 0:
		return errors.New("to calculate from --publishers and --tags, leave out the URL, the filters and --scale")
	case !anyGiven(cmd, "payload"):
		return errors.New("give the size of a message with --payload")
	case !within(d.Publishers, 1, maxFigure) || !within(d.Tags, 1, maxFigure) || d.IntervalSeconds == 0:
		return errors.New("--publishers, --tags and --interval must be above 0, and the counts at most a billion")
	case !within(d.Payload, 0, maxPayload) || !within(d.TopicLength, 1, topic.MaxLength):
		return errors.New("MQTT allows a --payload of 0 to 268435456 bytes, and a --topic-length of 1 to 65535")
	}
	if err := s.inputs().CheckOutputs(s.out.files...); err != nil {
		return err
	}
	return s.out.write(size.Calculate(d, s.options))
}

// splitURL takes the first argument for the URL, unless it can only be a filter.
func splitURL(args []string) (url, filters []string) {
	if len(args) == 0 || !strings.Contains(args[0], "://") && strings.ContainsAny(args[0], "/+#") {
		return nil, args
	}
	return args[:1], args[1:]
}

func (s *sizing) measure(cmd *cobra.Command, args []string) error {
	url, filters := splitURL(args)
	p, err := s.plan(cmd, url, s.out.files)
	if err != nil {
		return err
	}
	if len(filters) == 0 {
		filters = p.run.Branches
	}
	if len(filters) == 0 {
		return errors.New("name the filters to size, in quotes, as in `mqttaudit size 'site/#'`")
	}
	p.run.Sized, err = p.settings.Paths(filters)
	if err != nil {
		return err
	}
	p.run.Branches = slices.Concat(p.run.Sized, p.run.Branches)
	r, err := p.listen(cmd.Context(), *s.period, nil)
	if err != nil {
		return err
	}
	result := r.FinishSize(filters, s.options)
	if err := s.out.write(result); err != nil {
		return err
	}
	if slices.ContainsFunc(result.Filters, func(f size.Filter) bool { return f.Rate == nil }) {
		notice("%s", model.SeeDoctor)
		return exitIncomplete
	}
	return nil
}
