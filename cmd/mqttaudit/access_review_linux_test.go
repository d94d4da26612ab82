package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestReviewShowsADenyThatWasDropped(t *testing.T) {
	t.Parallel()
	const rules = "topic read #\ntopic read $SYS/#\nuser historian\ntopic read site/#\n"
	acl, dir := bt.WriteFile(t, "acl", rules+"topic deny site/hr/#\n"), t.TempDir()
	m := bt.StartMosquitto(t, "acl_file "+acl)
	history, before, after := filepath.Join(dir, "history.db"), filepath.Join(dir, "before.json"), filepath.Join(dir, "after.json")
	for _, result := range []string{before, after} {
		startAudit(t, m.Address, "--acl", acl, "--for", "1s", "--history", history, "-o", result).wait()
		require.NoError(t, os.WriteFile(acl, []byte(rules), 0o600))
	}
	for _, args := range [][]string{{"review", before, after}, {"review", "--history", history}} {
		review := start(t, args...)
		require.Zero(t, review.wait(), &review.stderr)
		require.Regexp(t, `Rights that widened\n.*\n +historian +site/hr/#\n\n`, review.stdout.String())
	}
}

func TestAccessWithNoRulesInSightIsNoSuccess(t *testing.T) {
	t.Parallel()
	m := bt.StartMosquitto(t)
	p := start(t, "access", m.Address, "--for", "1s", "--try", bt.WriteFile(t, "acl", "topic #\n"))
	require.Equal(t, 3, p.wait())
	require.Contains(t, p.stdout.String(), "Run this with sudo")

	p = start(t, "access", m.Address, "--try", bt.WriteFile(t, "acl", "user a\ntopik #\n"))
	require.Equal(t, 2, p.wait())
	require.Contains(t, p.stderr.String(), "acl:2: a line must start with")
}
