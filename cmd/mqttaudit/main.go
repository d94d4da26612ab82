// Command mqttaudit audits the subscriptions on a running MQTT broker.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"mqttaudit/internal/show"
	"mqttaudit/probe"
)

// version is set by the release build.
var version string

// exitCode is an outcome that has been reported already.
type exitCode int

const (
	exitFindings   exitCode = 1
	exitFailed     exitCode = 2
	exitIncomplete exitCode = 3
)

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends it at once
	probe.DisconnectOnSuspend()
	err := rootCommand().ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		notice("%v", err)
		os.Exit(int(exitFailed))
	}
}

// endOnInterrupt is for a command that has no result so far to give, and no broker to leave.
func endOnInterrupt() { signal.Reset(os.Interrupt, syscall.SIGTERM) }

// notice writes a line to standard error.
func notice(format string, args ...any) {
	message := redact(fmt.Sprintf(format, args...), os.Args[1:])
	fmt.Fprintln(os.Stderr, "mqttaudit:", show.Text(message))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mqttaudit",
		Short: "Audit the subscriptions on a running MQTT broker",
		Long: `mqttaudit finds out who subscribes to what on an MQTT broker, and what it costs.
It only listens: it never publishes, joins a $share group or changes the broker.

Exit codes:
  0  all clear
  1  findings
  2  could not run
  3  no findings, but not everything could be checked`,
		Example: `  mqttaudit demo
  sudo mqttaudit audit
  mqttaudit watch mqtt://broker -t 'site/#'
  mqttaudit audit mqtts://broker -u auditor --for 5m -o result.json`,
		Version:            buildVersion(),
		SilenceUsage:       true,
		SilenceErrors:      true,
		DisableSuggestions: true,
		PersistentPreRunE:  refuseMisplacedSecrets,
	}
	root.SetFlagErrorFunc(explainFlagError)
	cobra.EnableCommandSorting = false
	root.AddCommand(
		demoCommand(), watchCommand(), auditCommand(), doctorCommand(), whyCommand(), accessCommand(), sizeCommand(),
		initCommand(), reportCommand(), serveCommand(), reviewCommand(), rulesCommand(), manCommand(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
