package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/config"
	"mqttaudit/internal/demo"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/policy"
)

func demoCommand() *cobra.Command {
	var t target
	var v verdict
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Audit a small faulty plant on an embedded broker",
		Long: `Start a private broker and a small plant with common faults, and watch it.
With --for, an output flag or no terminal, it prints an audit instead.`,
		Example: "  mqttaudit demo\n  mqttaudit demo --for 3s --format json",
		Args:    cobra.NoArgs,
	}
	period := addFor(cmd, 5*time.Second, "print a result after this long, instead of watching")
	t.addPolicyFlag(cmd, "policy `file` to use instead of the plant's own")
	t.addHistoryFlag(cmd)
	v.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := v.check(cmd); err != nil {
			return err
		}
		return runDemo(cmd, &t, *period, &v)
	}
	return cmd
}

func runDemo(cmd *cobra.Command, t *target, period time.Duration, v *verdict) error {
	inputs := t.inputs() // before the plant's own policy and settings replace the user's
	if err := inputs.CheckOutputs(v.files...); err != nil {
		return err
	}
	if t.policyFile == "" { // in a file, so that approving can be tried
		dir, err := os.MkdirTemp("", "mqttaudit-demo")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		t.policyFile = config.PolicyFile(filepath.Join(dir, "demo.yaml"))
		if err := os.WriteFile(t.policyFile.Path(), demo.Policy, 0o600); err != nil {
			return err
		}
	}
	site, err := t.policyFile.Load()
	if err != nil {
		return err
	}
	site.Settings = policy.Settings{Branches: policy.List{"site/#"}, NoDiscover: true}
	t.policy = site

	plant, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer stop()
	store := evidence.NewStore()
	address, err := demo.Start(plant, store)
	if err != nil {
		return err
	}
	p, err := t.plan(cmd, []string{address}, v.files)
	if err != nil {
		return err
	}
	p.settings.Inputs = append(p.settings.Inputs, inputs...)
	p.historyName = "demo" // the embedded broker has a new port every time
	p.run.Store = store
	p.run.Top = v.top
	if isTerminal(os.Stdout) && !anyGiven(cmd, "for", "format", "output") {
		return p.watch(cmd.Context())
	}
	return p.audit(cmd.Context(), period, v)
}
