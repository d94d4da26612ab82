package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mqttaudit/internal/config"
	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
	"mqttaudit/internal/policy"
	"mqttaudit/internal/report"
	"mqttaudit/internal/run"
	"mqttaudit/internal/starter"
)

func initCommand() *cobra.Command {
	t := target{policy: policy.New()}
	cmd := &cobra.Command{
		Use:   "init [URL]",
		Short: "Write a starter policy from what is on the broker",
		Long: `Listen to a broker, and list its clients and wildcards in ./mqttaudit.yaml.
On a terminal, it asks which ones belong. Otherwise it writes them as comments,
for you to uncomment. It never overwrites a file.`,
		Example: "  mqttaudit init mqtt://broker -t 'site/#'",
		Args:    cobra.MaximumNArgs(1),
	}
	period := addFor(cmd, 15*time.Second, "how long to listen")
	cmd.Flags().StringVarP((*string)(&t.policyFile), "output", "o", "", "`file` to write (default ./"+config.DefaultPolicy+")")
	t.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return writeStarter(cmd, &t, args, *period)
	}
	return cmd
}

func writeStarter(cmd *cobra.Command, t *target, url []string, period time.Duration) error {
	path := t.policyFile.Path()
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten; name another file with -o", path)
	}
	inputs := slices.Concat(config.FlagInputs(t.flags), config.PolicyFile("").NamedFiles(nil))
	if err := inputs.CheckOutputs(path); err != nil {
		return err
	}
	p, err := t.plan(cmd, url, nil)
	if err != nil {
		return err
	}
	p.defaultToEverything()
	r, err := p.listen(cmd.Context(), period, nil)
	if err != nil {
		return err
	}
	result := r.Finish()
	draft := starter.New(result)
	settings := append(starterSettings(t.flags, len(url) > 0, p.run), starterHistory(path, p.run)...)
	text, omissions := draft.Write(settings, policy.StarterSize)
	if err := writeNew(path, text); err != nil { // before any answer can be lost
		return err
	}
	next := "now open it, and uncomment the clients and wildcards that belong"
	asks := isTerminal(os.Stdin) && isTerminal(os.Stderr)
	if asks {
		draft.Ask(cmd.Context(), os.Stdin, os.Stderr)
		next = "what you did not confirm is commented out"
		text, omissions = draft.Write(settings, policy.StarterSize)
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return err
		}
	}
	notice("wrote %s; %s", path, next)
	for _, sentence := range omissions {
		notice("%s", sentence)
	}
	if c := result.Coverage; !c.Clients.Complete || !c.Subscriptions.Complete {
		notice("%s", model.SeeDoctor)
	}
	if !asks { // every client would be a stranger
		return nil
	}
	return sayWhatToMend(result, text)
}

// sayWhatToMend judges what init saw by the policy that it wrote, which saves the user an audit.
func sayWhatToMend(seen *model.Result, policyText []byte) error {
	site, err := policy.Parse(policyText, nil)
	if err != nil {
		return err
	}
	return report.ToMend.Write(os.Stderr, judgeAgain(seen, site), report.Style{Width: pipedWidth})
}

// writeNew fails if the file exists, and leaves none if it cannot write it all.
func writeNew(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, writeErr := f.Write(data)
	if err := errors.Join(writeErr, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// starterHistory names a new file beside the policy, in which what a live log proves outlasts its rotation.
func starterHistory(policyPath string, c run.Config) []starter.Setting {
	path := strings.TrimSuffix(policyPath, filepath.Ext(policyPath)) + ".db"
	if _, err := os.Lstat(path); err == nil || c.Endpoint == nil || len(c.Logs) == 0 {
		return nil
	}
	return []starter.Setting{{Key: "history", Values: []string{filepath.Base(path)}}}
}

// starterSettings repeats the flags, except those that may hold a secret.
func starterSettings(flags policy.Settings, hasURL bool, c run.Config) []starter.Setting {
	var settings []starter.Setting
	add := func(key string, values ...string) {
		settings = append(settings, starter.Setting{Key: key, Values: values})
	}
	addFiles := func(key string, paths ...string) {
		var absolute []string
		for _, path := range paths {
			if strings.HasPrefix(path, input.Journal) {
				absolute = append(absolute, path)
			} else if abs, err := filepath.Abs(path); err == nil && path != "" && path != input.Stdin {
				absolute = append(absolute, abs)
			}
		}
		add(key, absolute...)
	}
	if c.Endpoint != nil {
		if hasURL { // one that was found will be found again
			add("broker", c.Endpoint.String())
		}
		add("username", c.Endpoint.Username)
	}
	add("branches", c.Branches...)
	add("protocol", flags.Protocol)
	add("client_id", flags.ClientID)
	add("alpn", flags.ALPN...)
	addFiles("broker_config", flags.BrokerConfig)
	addFiles("acl", flags.ACL)
	addFiles("log", flags.Log...)
	addFiles("snapshot", flags.Snapshot...)
	add("sniff", flags.Sniff)
	add("port", flags.Port...)
	addFiles("password_file", flags.PasswordFile)
	addFiles("cafile", flags.CAFile)
	addFiles("cert", flags.Cert)
	addFiles("key", flags.Key)
	return settings
}
