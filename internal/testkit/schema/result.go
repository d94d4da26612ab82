package schema

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"mqttaudit/internal/model"
	"mqttaudit/rates"
)

// nullIfEmpty is the strings that model.JSONOptions writes as null.
var nullIfEmpty = strings.Fields(`findings.client findings.filter folds.client folds.filter clients.id clients.address clients.role
	broker.url broker.product broker.version broker.protocol`)

// Result takes the results of earlier and later releases too, so it requires few fields, and allows others.
func Result() (*jsonschema.Schema, error) {
	s, err := ExactResult()
	if err != nil {
		return nil, err
	}
	walk(s, "", func(_ string, s *jsonschema.Schema) {
		if s.Properties != nil {
			s.AdditionalProperties = nil
		}
	})
	return s, nil
}

// ExactResult refuses a field that it does not describe.
func ExactResult() (*jsonschema.Schema, error) {
	s, err := jsonschema.For[model.Result](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():      {Type: "string", Format: "date-time"},
		reflect.TypeFor[model.Severity](): severity(),
		reflect.TypeFor[model.Outcome]():  oneOf(model.Clear, model.Findings, model.Incomplete),
		reflect.TypeFor[model.Status]():   oneOf(model.Pass, model.Fail, model.Partial, model.NotChecked),
		reflect.TypeFor[model.Facts]():    {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
		reflect.TypeFor[rates.QoSSet]():   {Types: []string{"null", "array"}, Items: oneOf(0, 1, 2)},
	}})
	if err != nil {
		return nil, err
	}
	walk(s, "", func(path string, s *jsonschema.Schema) {
		s.Required = nil
		s.PropertyOrder, s.Minimum, s.Maximum = nil, nil, nil // the order and width of Go's fields are no promise
		isMap := s.Type == "object" && s.Properties == nil
		if isMap || slices.Contains(nullIfEmpty, path) {
			allowNull(s)
		}
	})
	s.Schema, s.Title, s.Description = draft, "mqttaudit result", "What `mqttaudit audit --format json` writes. docs/result.md explains each field."
	s.Required = []string{"schema", "version", "start", "end", "findings", "checks", "coverage"}
	s.Properties["schema"] = oneOf(model.Schema)
	return s, nil
}

func severity() *jsonschema.Schema {
	return oneOf(model.Off.String(), model.Info.String(), model.Warning.String(), model.Error.String())
}
