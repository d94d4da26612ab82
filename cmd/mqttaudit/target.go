package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"mqttaudit/internal/address"
	"mqttaudit/internal/config"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/run"
	"mqttaudit/internal/topic"
	"mqttaudit/rates"
)

// target is the flags that say what to audit. Each falls back on the policy's key.
type target struct {
	policy.Settings
	noBroker   bool
	policyFile string
	policy     *policy.Policy
	protected  config.Inputs
}

func (t *target) addPolicyFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.policyFile, "policy", "", "policy `file` (default ./"+defaultPolicy+", if present)")
}

func (t *target) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVarP((*[]string)(&t.Branches), "topic", "t", nil, "`branch` to measure, repeatable (default #)")
	f.BoolVar(&t.Retained, "retained", false, "also measure the retained snapshot that a clean subscriber gets")
	t.addPolicyFlag(cmd)
	f.StringArrayVar((*[]string)(&t.Log), "log", nil, "the broker's log `file`, to replay and follow; repeatable, - for standard input")
	f.StringArrayVar((*[]string)(&t.Snapshot), "snapshot", nil, "Mosquitto's mosquitto.db, SQLite store or SIGUSR2 tree in a `file`; repeatable")
	f.StringVar(&t.API, "api", "", "`URL` of the broker's admin API")
	f.StringVar(&t.APIUsername, "api-username", "", "its user `name` or key (or MQTTAUDIT_API_USERNAME)")
	f.StringVar(&t.APIPasswordFile, "api-password-file", "", "`file` with its password, secret or token (or MQTTAUDIT_API_PASSWORD)")
	f.StringArrayVar((*[]string)(&t.Pcap), "pcap", nil, "pcap or pcapng `file` of the broker's port; repeatable in order, - for a stream")
	f.StringVar(&t.Sniff, "sniff", "", "capture on a network `interface`, or any (Linux)")
	f.StringSliceVar((*[]string)(&t.Port), "port", nil, "the broker's `port` in a capture; by default that of the URL or log, or any in a file")
	f.BoolVar(&t.noBroker, "no-broker", false, "judge the evidence alone, though the policy names a broker")
	f.StringVarP(&t.Username, "username", "u", "", "login `name`; the password comes from MQTTAUDIT_PASSWORD or --password-file")
	f.StringVar(&t.PasswordFile, "password-file", "", "`file` that holds the password")
	f.StringVar(&t.Protocol, "protocol", "", "MQTT `version`: auto, 5 or 3.1.1 (default auto)")
	f.StringVar(&t.CAFile, "cafile", "", "PEM `file` of the CA to trust, instead of the system's")
	f.StringVar(&t.Cert, "cert", "", "PEM `file` of the client certificate")
	f.StringVar(&t.Key, "key", "", "PEM `file` of its private key")
	f.StringSliceVar((*[]string)(&t.ALPN), "alpn", nil, "TLS application `protocol`, such as mqtt")
	f.BoolVar(&t.Insecure, "insecure", false, "do not verify the broker's certificate")
	f.StringArrayVar((*[]string)(&t.Header), "header", nil, "WebSocket `header` as 'Name: value', repeatable")
	f.StringVar(&t.ClientID, "client-id", "", "exact client `ID`, for brokers that demand one")
	f.IntVar(&t.MaxTopics, "max-topics", 0, "`number` of topics to tell apart (default 2,000,000)")
}

// beside makes a path in the policy relative to the policy's folder.
func (t *target) beside(path string) string {
	return config.PolicyFile(t.policyFile).Resolve(path)
}

func (t *target) allBeside(paths []string) (out policy.List) {
	for _, path := range paths {
		out = append(out, t.beside(path))
	}
	return out
}

// inherit fills in what no flag gave.
func (t *target) inherit(cmd *cobra.Command, p policy.Settings) {
	if t.Broker != "" && p.Broker != "" && !sameHost(t.Broker, p.Broker) {
		notice("the policy's broker is another host, so its login and evidence are not used")
		p = policy.Settings{Branches: p.Branches, History: p.History, MaxTopics: p.MaxTopics}
	}
	if t.Sniff == "" && t.Pcap == nil {
		t.Sniff, t.Pcap = p.Sniff, t.allBeside(p.Pcap)
	}
	if t.API == "" {
		t.API, t.APIUsername = p.API, cmp.Or(t.APIUsername, p.APIUsername)
		if os.Getenv(apiPasswordVariable) == "" {
			t.APIPasswordFile = cmp.Or(t.APIPasswordFile, t.beside(p.APIPasswordFile))
		}
	}
	t.Broker, t.Protocol, t.ClientID = cmp.Or(t.Broker, p.Broker), cmp.Or(t.Protocol, p.Protocol), cmp.Or(t.ClientID, p.ClientID)
	t.Username, t.MaxTopics = cmp.Or(t.Username, p.Username), cmp.Or(t.MaxTopics, p.MaxTopics)
	if os.Getenv(passwordVariable) == "" {
		t.PasswordFile = cmp.Or(t.PasswordFile, t.beside(p.PasswordFile))
	}
	t.CAFile, t.Cert, t.Key = cmp.Or(t.CAFile, t.beside(p.CAFile)), cmp.Or(t.Cert, t.beside(p.Cert)), cmp.Or(t.Key, t.beside(p.Key))
	t.History = cmp.Or(t.History, t.beside(p.History))
	for own, inherited := range map[*policy.List]policy.List{&t.Branches: p.Branches, &t.ALPN: p.ALPN, &t.Header: p.Header, &t.Port: p.Port,
		&t.Log: t.allBeside(p.Log), &t.Snapshot: t.allBeside(p.Snapshot)} {
		if *own == nil {
			*own = inherited
		}
	}
	if !cmd.Flags().Changed("retained") {
		t.Retained = p.Retained
	}
	if !cmd.Flags().Changed("insecure") {
		t.Insecure = p.Insecure
	}
}

func sameHost(a, b string) bool {
	host := func(text string) string {
		u, _ := address.Parse(text)
		return cmp.Or(u, &url.URL{}).Hostname()
	}
	return host(a) == host(b)
}

// resolve reads the policy, and combines it with the flags and the URL argument.
func (t *target) resolve(cmd *cobra.Command, args []string) (c run.Config, err error) {
	if t.policy == nil {
		if t.policy, err = t.loadPolicy(); err != nil {
			return c, err
		}
	}
	if len(args) > 0 {
		t.Broker = args[0]
	}
	t.protected = append(t.protected, t.inputs()...)
	t.inherit(cmd, t.policy.Settings)
	c = run.Config{Policy: t.policy, MaxTopics: t.MaxTopics, Version: buildVersion(), Top: defaultTop, Notice: notice, Retained: t.Retained}
	if t.MaxTopics < 0 || t.MaxTopics > rates.MaxTopicsLimit {
		return c, fmt.Errorf("--max-topics must be 1 to %d", rates.MaxTopicsLimit)
	}
	if c.Branches, err = paths(t.Branches); err != nil {
		return c, err
	}
	if c.Evidence, err = evidence(t.Settings); err != nil {
		return c, err
	}
	switch {
	case t.Broker != "" && !t.noBroker:
		c.Endpoint, err = endpoint(t.Settings, os.Getenv(passwordVariable))
	case !c.Any():
		err = fmt.Errorf("name a broker, as in `%s mqtt://host`, or evidence such as --log FILE", cmd.CommandPath())
	}
	c.Live = c.Endpoint != nil || c.Sniff != "" || c.API != nil && cmd.Flags().Changed("for")
	return c, err
}

// attended is resolve for commands that take # when no branch is named.
func (t *target) attended(cmd *cobra.Command, args []string) (run.Config, error) {
	c, err := t.resolve(cmd, args)
	if err == nil && c.Endpoint != nil && len(c.Branches) == 0 {
		notice("no branch named with -t, so measuring # (everything that this login may read)")
		c.Branches = []string{"#"}
	}
	return c, err
}

// maxBranches keeps the set-up short: each is a SUBSCRIBE of its own.
const maxBranches = 1000

// paths checks filters, and strips their share prefixes.
func paths(filters []string) (out []string, err error) {
	if len(filters) > maxBranches {
		return nil, fmt.Errorf("at most %d branches can be measured; cover them with wider filters", maxBranches)
	}
	for _, filter := range filters {
		if address.HasSecret(filter) {
			return nil, fmt.Errorf("%q is a broker's address, not a filter", address.Redact(filter))
		}
		if err := topic.Validate(filter); err != nil {
			return nil, fmt.Errorf("filter %q: %w", filter, err)
		}
		path := topic.Path(filter)
		if path != filter {
			notice("measuring %s as %s: joining the group would take its members' messages", filter, path)
		}
		out = append(out, path)
	}
	return out, nil
}
