package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/demo"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
)

func demoCommand() *cobra.Command {
	var t target
	var v verdict
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Audit a small faulty plant on an embedded broker",
		Long: `Start a broker on a free loopback port and a plant of MQTT clients with common
faults, and watch it. With --for or an output flag, or without a terminal, it acts
as audit.`,
		Example: "  mqttaudit demo\n  mqttaudit demo --for 3s --format json",
		Args:    cobra.NoArgs,
	}
	period := addFor(cmd, 5*time.Second, "print a result after this long, instead of watching")
	cmd.Flags().StringVar(&t.policyFile, "policy", "", "policy `file` to use instead of the plant's own")
	t.addHistoryFlag(cmd)
	v.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := v.check(cmd); err != nil {
			return err
		}
		t.protected = t.inputs()
		if t.policyFile == "" { // in a file, so that approving can be tried
			dir, err := os.MkdirTemp("", "mqttaudit-demo")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			t.policyFile = filepath.Join(dir, "demo.yaml")
			if err := os.WriteFile(t.policyFile, demo.Policy, 0o600); err != nil {
				return err
			}
		}
		if t.policy, err = t.loadPolicy(); err != nil {
			return err
		}
		t.policy.Settings = policy.Settings{Branches: policy.List{"site/#"}}
		plant, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
		defer stop()
		state := model.NewState()
		address, err := demo.Start(plant, state)
		if err != nil {
			return err
		}
		config, err := t.resolve(cmd, []string{address})
		if err != nil {
			return err
		}
		config.State, config.Top = state, v.top
		if isTerminal(os.Stdout) && !slices.ContainsFunc([]string{"for", "format", "output"}, cmd.Flags().Changed) {
			return t.watch(cmd.Context(), config)
		}
		return t.auditFor(cmd.Context(), config, *period, &v)
	}
	return cmd
}
