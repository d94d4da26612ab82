package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mqttaudit/internal/config"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/review"
)

// target is the flags that say what to audit. Each falls back on the policy's key.
type target struct {
	flags      policy.Settings
	noBroker   bool
	policyFile config.PolicyFile
	// policy, if set, is used in place of what policyFile holds.
	policy *policy.Policy
	// needsProbe is set by a command that is no use if the broker refuses the auditor.
	needsProbe bool
}

func (t *target) addPolicyFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar((*string)(&t.policyFile), "policy", "", usage)
}

const policyUsage = "policy `file` (default ./" + config.DefaultPolicy + ", if present)"

func (t *target) addHistoryFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.flags.History, "history", "", "SQLite `file` that keeps the runs, for ages and for review")
}

func addFor(cmd *cobra.Command, standard time.Duration, usage string) *time.Duration {
	cmd.Flags().Var((*policy.Duration)(&standard), "for", usage)
	return &standard
}

func (t *target) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVarP((*[]string)(&t.flags.Branches), "topic", "t", nil, "`branch` to measure, repeatable (default #)")
	f.BoolVar(&t.flags.Retained, "retained", false, "also measure the retained messages that a new subscriber gets")
	t.addPolicyFlag(cmd, policyUsage)
	f.BoolVar(&t.flags.NoDiscover, "no-discover", false, "use only what is named; do not look for the broker on this machine")
	f.StringVar(&t.flags.BrokerConfig, "broker-config", "", "Mosquitto's configuration `file`, where it is not found")
	f.StringVar(&t.flags.ACL, "acl", "", "a `file` with its access rules: an acl_file, or dynamic security's JSON")
	f.StringArrayVar((*[]string)(&t.flags.Log), "log", nil, "the broker's log `file` or pattern, to replay and follow; repeatable, - for standard input")
	f.StringArrayVar((*[]string)(&t.flags.Snapshot), "snapshot", nil, "Mosquitto's mosquitto.db, SQLite store or SIGUSR2 tree in a `file`; repeatable")
	f.StringVar(&t.flags.API, "api", "", "`URL` of the broker's admin API")
	f.StringVar(&t.flags.APIUsername, "api-username", "", "its user `name` or key (or MQTTAUDIT_API_USERNAME)")
	f.StringVar(&t.flags.APIPasswordFile, "api-password-file", "", "`file` with its password, secret or token (or MQTTAUDIT_API_PASSWORD)")
	f.StringArrayVar((*[]string)(&t.flags.Pcap), "pcap", nil, "pcap or pcapng `file` of the broker's port; repeatable in order, - for a stream")
	f.StringVar(&t.flags.Sniff, "sniff", "", "capture on a network `interface`, or any (Linux)")
	f.StringSliceVar((*[]string)(&t.flags.Port), "port", nil, "the broker's `port` in a capture; by default that of the URL or log, or any in a file")
	f.BoolVar(&t.noBroker, "no-broker", false, "do not connect, even if the policy names a broker")
	f.StringVarP(&t.flags.Username, "username", "u", "", "login `name`; the password comes from MQTTAUDIT_PASSWORD or --password-file")
	f.StringVar(&t.flags.PasswordFile, "password-file", "", "`file` that holds the password")
	f.StringVar(&t.flags.Protocol, "protocol", "", "MQTT `version`: auto, 5 or 3.1.1 (default auto)")
	f.StringVar(&t.flags.CAFile, "cafile", "", "PEM `file` of the CA to trust, instead of the system's")
	f.StringVar(&t.flags.Cert, "cert", "", "PEM `file` of the client certificate")
	f.StringVar(&t.flags.Key, "key", "", "PEM `file` of its private key")
	f.StringSliceVar((*[]string)(&t.flags.ALPN), "alpn", nil, "TLS application `protocol`, such as mqtt")
	f.BoolVar(&t.flags.Insecure, "insecure", false, "do not verify the broker's certificate")
	f.StringArrayVar((*[]string)(&t.flags.Header), "header", nil, "WebSocket `header` as 'Name: value', repeatable")
	f.StringVar(&t.flags.ClientID, "client-id", "", "exact client `ID`, for brokers that demand one")
	f.IntVar(&t.flags.MaxTopics, "max-topics", 0, "`number` of topics to tell apart (default 2,000,000)")
}

// anyGiven reports whether one of some flags is on the command line.
func anyGiven(cmd *cobra.Command, flags ...string) bool {
	return slices.ContainsFunc(flags, cmd.Flags().Changed)
}

// inputs is for a command that needs no settings, and works even if the policy is broken.
func (t *target) inputs() config.Inputs {
	return slices.Concat(t.policyFile.Inputs(t.policy), config.FlagInputs(t.flags))
}

// load works out the settings. url is the URL argument, or no arguments.
func (t *target) load(cmd *cobra.Command, url []string) (*config.Config, error) {
	options := config.Options{Flags: t.flags, PolicyFile: t.policyFile, Policy: t.policy, Notice: notice}
	if len(url) > 0 {
		options.Flags.Broker = url[0]
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" {
			options.Switches = append(options.Switches, flag.Name)
		}
	})
	return config.Load(options)
}

// plan prepares an audit, and checks that its outputs spare its inputs.
func (t *target) plan(cmd *cobra.Command, url, outputs []string) (*plan, error) {
	settings, err := t.load(cmd, url)
	if err != nil {
		return nil, err
	}
	if err := settings.Discover(cmd.Context(), !t.noBroker); err != nil {
		return nil, err
	}
	if err := settings.Inputs.CheckOutputs(outputs...); err != nil {
		return nil, err
	}
	audit, err := settings.Run(!t.noBroker)
	if err != nil {
		return nil, err
	}
	if err := audit.MindLoginAsID(); err != nil {
		return nil, err
	}
	audit.MindSlots(evidence.NewStore()) // for the connections that are made outside a run
	if settings.Found != nil {
		var refusal error
		if !t.needsProbe {
			refusal = tryWithoutLogin(cmd.Context(), settings, &audit)
		}
		audit.Store = discoveryGaps(settings.Found, refusal)
	}
	if audit.Endpoint == nil && !audit.Any() {
		return nil, fmt.Errorf("name a broker, as in `%s mqtt://host`, or evidence such as --log FILE", cmd.CommandPath())
	}
	if audit.API != nil && anyGiven(cmd, "for") {
		audit.Live = true
	}
	audit.Version = buildVersion()
	audit.Top = defaultTop
	return &plan{settings: settings, run: audit, historyName: review.BrokerName(settings.Broker, settings.Policy.Site)}, nil
}
