package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	bt "mqttaudit/internal/testkit/brokertest"
)

func TestManualPages(t *testing.T) {
	t.Parallel()
	groff, dir := bt.Need(t, "groff"), t.TempDir()
	require.Zero(t, start(t, "man", dir).wait())
	pages, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.NotContains(t, pages, filepath.Join(dir, "mqttaudit-man.1"))
	shown := map[string]string{}
	for _, page := range pages {
		out, err := exec.Command(groff, "-man", "-Tutf8", "-P-cbou", "-ww", page).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.NotRegexp(t, `troff:|warning:`, string(out))
		shown[filepath.Base(page)] = string(out)
	}
	require.Regexp(t, `\n +-u, --username \S+\n {10,}\S`, shown["mqttaudit-audit.1"], "an option has a line of its own")
	require.Contains(t, shown["mqttaudit.1"], "-t 'site/#'\n", "an example can be pasted")
	require.Contains(t, shown["mqttaudit.1"], "mqttaudit-audit(1)\n")
}

func TestManualTextIsNeverARequest(t *testing.T) {
	t.Parallel()
	var page roff
	page.prose(".so a\\b\n\n  'quoted' --flag")
	require.Equal(t, "\\&.so a\\eb\n.PP\n.nf\n  \\(aqquoted\\(aq \\-\\-flag\n.fi\n", page.String())
}
