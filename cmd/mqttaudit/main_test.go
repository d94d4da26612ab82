package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/model"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for brokers.
	_ = flag.Set("test.parallel", "10")
	testscript.Main(m, map[string]func(){"mqttaudit": mainWithoutDiscovery})
}

// discover is the flag by which a test opts in to discovery. With no URL, that
// test must run in namespaces of its own: see brokertest.Isolated.
const discover = "--no-discover=false"

// mainWithoutDiscovery keeps the tests away from the other brokers of this machine.
func mainWithoutDiscovery() {
	if cmd, _, err := rootCommand().Find(os.Args[1:]); err == nil && cmd.Flags().Lookup("no-discover") != nil {
		os.Args = slices.Insert(os.Args, slices.Index(os.Args, cmd.Name())+1, "--no-discover")
	}
	main()
}

func TestScripts(t *testing.T) {
	t.Parallel()
	root, err := os.Getwd()
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: func(env *testscript.Env) error {
		env.Setenv("ROOT", root+"/../..")
		return nil
	}})
}

// process is a run of the command.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func command(t *testing.T, args ...string) *process {
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), "mqttaudit", args...)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = t.TempDir(), &p.stdout, &p.stderr
	return p
}

func start(t *testing.T, args ...string) *process {
	p := command(t, args...)
	require.NoError(t, p.cmd.Start())
	return p
}

// wait returns the exit code.
func (p *process) wait() int {
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) interrupt() *process {
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGINT))
	return p
}

func decode[T any](p *process) (value T, code int) {
	p.t.Helper()
	code = p.wait()
	require.NoError(p.t, json.Unmarshal(p.stdout.Bytes(), &value), "exit %d: %s", code, &p.stderr)
	return value, code
}

// outcome is an audit's result and its exit code.
type outcome struct {
	*model.Result
	code int
}

func startAudit(t *testing.T, args ...string) *process {
	return start(t, append([]string{"audit", "--format", "json"}, args...)...)
}

func (p *process) outcome() outcome {
	p.t.Helper()
	r, code := decode[*model.Result](p)
	return outcome{r, code}
}

// findings lists "severity rule client filter" for the named rules, or else for all.
func (o outcome) findings(rules ...string) (lines []string) {
	for _, f := range o.Findings {
		if c := o.Client(f.Client); c != nil && c.Self {
			f.Client = "self"
		}
		if len(rules) == 0 || slices.Contains(rules, f.Rule) {
			lines = append(lines, fmt.Sprintf("%s %s %s %s", f.Severity, f.Rule, f.Client, f.Filter))
		}
	}
	return lines
}

var coreRules = []string{"broad-filter", "not-delivered", "unknown-client", "historian-qos0", "suback-rejected"}

func (o outcome) check(rule string) model.Check {
	return o.Checks[slices.IndexFunc(o.Checks, func(c model.Check) bool { return c.Rule == rule })]
}

// held lists the other clients' subscriptions as "client filter qos".
func (o outcome) held() (lines []string) {
	for _, s := range o.Subscriptions {
		if !s.Self {
			lines = append(lines, fmt.Sprintf("%s %s %s", s.Client, s.Filter, s.QoSLabel()))
		}
	}
	return lines
}
