package main

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/policy"
	"mqttaudit/internal/report"
	"mqttaudit/internal/run"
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
	s := sizing{interval: policy.Duration(time.Second)}
	cmd := &cobra.Command{
		Use:   "size [URL FILTER...]",
		Short: "Measure or calculate what a filter would cost",
		Long: `Measure each filter on a broker, side by side, or with --publishers calculate the cost
with no broker. Do not size from a quiet minute: restart a gateway or restore a link
while it listens.`,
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
	o, d := &s.options, &s.description
	o.OutageSeconds, d.IntervalSeconds, d.V311 = time.Duration(s.outage).Seconds(), time.Duration(s.interval).Seconds(), s.Protocol == "3.1.1"
	calculated := slices.ContainsFunc([]string{"publishers", "tags", "interval", "payload", "topic-length"}, cmd.Flags().Changed)
	within := func(x, least, most float64) bool { return x >= least && x <= most }
	switch {
	case o.QoS < 0 || o.QoS > 2:
		return errors.New("--qos is 0, 1 or 2")
	case !within(o.ConsumerRate, 0, 1e9) || !within(o.Scale, 0, 1e9) || o.ConsumerRate == 0 && cmd.Flags().Changed("consumer-rate"):
		return errors.New("--consumer-rate and --scale must be above 0, and at most a billion")
	case calculated && (len(args) > 0 || o.Scale > 0):
		return errors.New("--publishers, --tags, --interval, --payload and --topic-length calculate with no broker; a URL, filters and --scale measure")
	case calculated && !cmd.Flags().Changed("payload"):
		return errors.New("give the size of a message with --payload")
	case !within(float64(d.Publishers), 1, 1e9) || !within(float64(d.Tags), 1, 1e9) || d.IntervalSeconds == 0:
		return errors.New("--publishers, --tags and --interval must be above 0, and the counts at most a billion")
	case !within(float64(d.Payload), 0, math.Exp2(28)) || !within(float64(d.TopicLength), 1, topic.MaxLength):
		return errors.New("MQTT allows a --payload of 0 to 268435456 bytes, and a --topic-length of 1 to 65535")
	}
	if err := s.out.check(); err != nil {
		return err
	}
	if err := s.inputs().CheckOutputs(s.out.files...); err != nil {
		return err
	}
	if calculated {
		return s.out.write(size.Calculate(*d, *o))
	}
	return s.measure(cmd, args)
}

func (s *sizing) measure(cmd *cobra.Command, args []string) error {
	// The first argument is the URL, unless it can only be a filter.
	url, filters := args[:min(1, len(args))], args[min(1, len(args)):]
	if len(url) > 0 && !strings.Contains(url[0], "://") && strings.ContainsAny(url[0], "/+#") {
		url, filters = nil, args
	}
	config, err := s.resolve(cmd, url)
	if err != nil {
		return err
	}
	if len(filters) == 0 {
		filters = config.Branches
	}
	if config.Sized, err = paths(filters); err != nil || len(filters) == 0 {
		return cmp.Or(err, errors.New("name the filters to size, in quotes, as in `mqttaudit size mqtt://host 'site/#'`"))
	}
	config.Branches, config.StreamFor = slices.Concat(config.Sized, config.Branches), *s.period
	r := run.New(config)
	if err := r.Start(cmd.Context()); err != nil {
		return err
	}
	if config.Live {
		wait(cmd.Context(), r, *s.period)
	}
	result := r.FinishSize(filters, s.options)
	if err := s.out.write(result); err != nil || !slices.ContainsFunc(result.Filters, func(f size.Filter) bool { return f.Rate == nil }) {
		return err
	}
	return exitIncomplete
}
