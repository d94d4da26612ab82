// Package schema makes the JSON Schemas of the policy and the result from their types.
// `go test ./internal/testkit/schema -update` writes them to packaging/schemas.
package schema

import (
	"encoding/json"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
)

// draft is the newest that every editor knows.
const draft = "http://json-schema.org/draft-07/schema#"

// Validate checks a document in YAML or JSON.
func Validate(s *jsonschema.Schema, document []byte) (err error) {
	if !json.Valid(document) {
		if document, err = yaml.YAMLToJSON(document); err != nil {
			return err
		}
	}
	var value any
	if err := json.Unmarshal(document, &value); err != nil {
		return err
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

func oneOf[T any](values ...T) *jsonschema.Schema {
	s := new(jsonschema.Schema)
	for _, value := range values {
		s.Enum = append(s.Enum, value)
	}
	return s
}

func allowNull(s *jsonschema.Schema) {
	if s.Type != "" {
		s.Type, s.Types = "", []string{"null", s.Type}
	}
}

// walk visits a schema, and those of its fields and items. Their paths are such as "clients.id".
func walk(s *jsonschema.Schema, path string, visit func(path string, s *jsonschema.Schema)) {
	visit(path, s)
	if s.Items != nil {
		s = s.Items
		visit(path+"[]", s)
	}
	for name, field := range s.Properties {
		walk(field, join(path, name), visit)
	}
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
