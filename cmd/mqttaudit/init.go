package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/config"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/report"
	"mqttaudit/internal/run"
)

func initCommand() *cobra.Command {
	t := target{policy: policy.New()}
	cmd := &cobra.Command{
		Use:   "init URL",
		Short: "Write a starter policy from what is on the broker",
		Long: `Listen to a broker, and write ./mqttaudit.yaml with its clients and wildcards
commented out. None counts as known or approved until you uncomment it. An existing
file is never overwritten.`,
		Example: "  mqttaudit init mqtt://broker -t 'site/#'",
		Args:    cobra.MaximumNArgs(1),
	}
	period := addFor(cmd, 15*time.Second, "how long to listen")
	cmd.Flags().StringVarP(&t.policyFile, "output", "o", "", "`file` to write (default ./"+defaultPolicy+")")
	t.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := t.policyPath()
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and is never overwritten; name another file with -o", path)
		}
		inputs := append(config.FlagInputs(t.Settings), config.PolicyFile("").Inputs(nil)[1:]...)
		if err := inputs.CheckOutputs(path); err != nil {
			return err
		}
		config, err := t.attended(cmd, args)
		if err != nil {
			return err
		}
		result, err := listen(cmd.Context(), config, *period)
		if err != nil {
			return err
		}
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		_, err = f.Write(report.Starter(result, t.starterSettings(config)))
		if err = errors.Join(err, f.Close()); err != nil {
			return errors.Join(err, os.Remove(path))
		}
		notice("wrote %s; uncomment the clients and wildcards that belong there", path)
		return nil
	}
	return cmd
}

// starterSettings repeats the flags, except those that may hold a secret.
func (t *target) starterSettings(c run.Config) []report.Setting {
	var settings []report.Setting
	add := func(key string, values ...string) {
		settings = append(settings, report.Setting{Key: key, Values: values})
	}
	addFiles := func(key string, paths ...string) {
		var absolute []string
		for _, path := range paths {
			if abs, err := filepath.Abs(path); err == nil && path != "" && path != "-" {
				absolute = append(absolute, abs)
			}
		}
		add(key, absolute...)
	}
	if c.Endpoint != nil {
		add("broker", c.Endpoint.String())
		add("username", c.Endpoint.Username)
	}
	add("branches", c.Branches...)
	add("protocol", t.Protocol)
	add("client_id", t.ClientID)
	add("alpn", t.ALPN...)
	addFiles("log", t.Log...)
	addFiles("snapshot", t.Snapshot...)
	add("sniff", t.Sniff)
	add("port", t.Port...)
	addFiles("password_file", t.PasswordFile)
	addFiles("cafile", t.CAFile)
	addFiles("cert", t.Cert)
	addFiles("key", t.Key)
	return settings
}
