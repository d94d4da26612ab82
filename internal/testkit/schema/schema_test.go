package schema

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"mqttaudit/internal/policy"
	"mqttaudit/rules"
)

var update = flag.Bool("update", false, "rewrite packaging/schemas")

const root = "../../../"

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestCommittedSchemasAreFresh(t *testing.T) {
	for name, generate := range map[string]func() (*jsonschema.Schema, error){"policy": Policy, "result": Result} {
		s, err := generate()
		require.NoError(t, err)
		text, err := json.MarshalIndent(s, "", "  ")
		require.NoError(t, err)
		text = append(text, '\n')
		path := root + "packaging/schemas/" + name + ".schema.json"
		if *update {
			require.NoError(t, os.WriteFile(path, text, 0o644))
		}
		require.Equal(t, string(text), string(read(t, path)), "run `go test ./internal/testkit/schema -update`")
	}
}

func committed(t *testing.T, name string) (s *jsonschema.Schema) {
	require.NoError(t, json.Unmarshal(read(t, root+"packaging/schemas/"+name+".schema.json"), &s))
	return s
}

func TestReleasedFilesFit(t *testing.T) {
	for file, name := range map[string]string{"mqttaudit.yaml": "policy", "starter.yaml": "policy", "clear.json": "result", "findings.json": "result"} {
		require.NoError(t, Validate(committed(t, name), read(t, root+"cmd/mqttaudit/testdata/released/"+file)), file)
	}
}

func TestPoliciesInTheDocsFit(t *testing.T) {
	pages, err := filepath.Glob(root + "docs/*.md")
	require.NoError(t, err)
	found := 0
	for _, page := range append(pages, root+"README.md") {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(read(t, page), -1) {
			require.NoError(t, Validate(committed(t, "policy"), block[1]), page)
			found++
		}
	}
	require.Positive(t, found)
}

func TestSchemaAndParserAgree(t *testing.T) {
	s := committed(t, "policy")
	for text, valid := range map[string]bool{
		"# nothing yet":                      true,
		"clients:\nlimits:\n":                true,
		"{listen: 9883, protocol: 5}":        true,
		"{branches: 'a/#', port: [1883]}":    true,
		"clients: [{id: 7, required: no}]":   true,
		"limits: {long_lived: 2 weeks}":      true,
		"limits: {long_lived: 0}":            true,
		"rules: {unknown-client: off}":       true,
		"brokr: mqtt://b":                    false,
		"branches:":                          false,
		"clients: [{role: hmi}]":             false,
		"clients: [{id: a, role: histrian}]": false,
		"wildcards: [{client: a}]":           false,
		"expect: [{filter: a}]":              false,
		"limits: {long_lived: 24}":           false,
		"limits: {long_lived: soon}":         false,
		"limits: {queued: many}":             false,
		"rules: {unknown-client: fatal}":     false,
		"rules: {no-such-rule: off}":         false,
	} {
		_, err := policy.Parse([]byte(text), rules.IDs())
		require.Equal(t, valid, err == nil, "the parser on %q: %v", text, err)
		err = Validate(s, []byte(text))
		require.Equal(t, valid, err == nil, "the schema on %q: %v", text, err)
	}
}

func TestAReviewIsNoResult(t *testing.T) {
	require.Error(t, Validate(committed(t, "result"), read(t, root+"cmd/mqttaudit/testdata/released/review-results.json")))
}
