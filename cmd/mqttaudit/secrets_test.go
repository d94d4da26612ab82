package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

var urlsWithSecrets = []string{
	"mqtt://u:Hunter2@127.0.0.1:1",
	`mqtts://u:Hunter2 "/#@,Hunter2@127.0.0.1:1/site/#`,
	"u:Hunter2@127.0.0.1:1",
	"wss://127.0.0.1:1/mqtt?token=Hunter2",
}

func requireNoSecret(t *testing.T, p *process) {
	t.Helper()
	require.NotContains(t, strings.ToLower(p.stdout.String()+p.stderr.String()), "hunter2", p.cmd.Args)
}

func TestAPasswordAsAFlagIsNotEchoed(t *testing.T) {
	t.Parallel()
	for arg, want := range map[string]string{
		"-PHunter2":               "unknown flag: -P; a password goes in MQTTAUDIT_PASSWORD",
		"-hPHunter2":              "unknown flag: -P;",
		"-password=Hunter2":       "unknown flag: -p;",
		"--password=Hunter2":      "unknown flag: --password; a password goes in",
		"--passwordHunter2":       "unknown flag: --password;",
		"--token Hunter2":         "unknown flag: --token;",
		"---password=Hunter2":     "bad flag syntax",
		"--password-file=Hunter2": "cannot read the password file: no such file",
	} {
		p := start(t, "audit", "127.0.0.1:1", arg)
		require.Equal(t, 2, p.wait(), arg)
		require.Contains(t, p.stderr.String(), want)
		requireNoSecret(t, p)
	}
}

func TestAMisplacedURLIsNotEchoed(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"URL", "demo URL", "rules URL", "report URL", "review URL URL", "review --history URL",
		"size 127.0.0.1:1 URL", "why URL", "audit 127.0.0.1:1 URL", "audit -t URL", "audit -tURL", "audit --for URL",
		"audit --retained=URL", "audit --format URL", "audit --fail-on URL", "audit --log URL", "audit --policy URL",
		"audit -o URL", "audit --port URL", "audit --sniff URL", "init -o URL", "serve --listen URL",
	} {
		for _, url := range urlsWithSecrets {
			args := strings.Fields(line)
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "URL", url)
			}
			p := start(t, args...)
			require.Equal(t, 2, p.wait(), args)
			requireNoSecret(t, p)
		}
	}

	help := start(t, "help", urlsWithSecrets[0])
	help.wait()
	require.Contains(t, help.stderr.String(), "Unknown help topic")
	requireNoSecret(t, help)

	for _, key := range []string{"branches", "log", "clients_file", "protocol"} {
		p := start(t, "audit", "127.0.0.1:1", "--policy", bt.WriteFile(t, "p.yaml", key+": "+urlsWithSecrets[0]))
		require.Equal(t, 2, p.wait(), key)
		requireNoSecret(t, p)
	}
}

func TestWhyHidesAPasswordInItsFilter(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t, bt.LogSubscribes)
	bt.Connect(t, m.Address, "gw").Repeat(0, "site/a")
	p := start(t, "why", m.Address, "mqtt://u:Hunter2@broker/site/#", "--for", "3s")
	require.Equal(t, 1, p.wait())
	require.Contains(t, p.stdout.String(), "is the broker's address")
	requireNoSecret(t, p)
	m.AwaitLog(t, "mqtt://u:xxxxx@broker/site/#", 1)
}
