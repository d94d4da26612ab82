package main

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"mqttaudit/internal/testkit/brokertest"
)

func TestReportReadsWhatPeopleSave(t *testing.T) {
	t.Parallel()
	const saved = `{"schema": 1, "site": "Köln", "checks": [{"rule": "broad-filter", "status": "pass", "core": true, "complete": true}]}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved + "\r\n")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		content, want string
		code          int
	}{
		"plain":      {saved, "Köln", 0},
		"marked":     {"\ufeff" + saved, "Köln", 0},
		"UTF-16":     {utf16, "Köln", 0},
		"incomplete": {`{"schema": 1, "checks": [{"rule": "broad-filter", "status": "partial", "core": true}]}`, "not an all-clear", 3},
		"newer":      {`{"schema": 2, "checks": {}}`, "from a newer mqttaudit", 2},
		"cut short":  {saved[:40], "cut short", 2},
		"junk":       {"\x1b[2J\x00", "not the JSON result of an audit", 2},
		"empty":      {"", "not the JSON result of an audit", 2},
		"other JSON": {`{"verdict": "silent"}`, "not the JSON result of an audit", 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "report", brokertest.WriteFile(t, "result.json", c.content), "--format", "html")
			require.Equal(t, c.code, p.wait(), p.stderr.String())
			require.Contains(t, p.stdout.String()+p.stderr.String(), c.want)
			require.NotContains(t, p.stderr.String(), "\x1b")
		})
	}
}
