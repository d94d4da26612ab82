package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"mqttaudit/internal/policy"
	"mqttaudit/rules"
)

// Policy has the usual spelling of each key and word. The parser takes others too.
func Policy() (*jsonschema.Schema, error) {
	scalar := []string{"string", "number"} // 007 and 5 are text to the parser
	s, err := jsonschema.For[policy.Policy](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[string]():          {Types: []string{"null", "string", "number"}},
		reflect.TypeFor[policy.List]():     {Types: []string{"array", "string", "number"}, Items: &jsonschema.Schema{Types: scalar}},
		reflect.TypeFor[policy.Duration](): {Types: scalar, Pattern: `^(0|(\d+(\.\d+)? *[A-Za-z]+ *)+)$`, Maximum: new(0.0)},
		reflect.TypeFor[policy.Date]():     {Types: []string{"null", "string", "integer"}},
		reflect.TypeFor[policy.Network]():  {Types: []string{"null", "string"}},
		reflect.TypeFor[policy.Answer]():   oneOf[any](true, false, "yes", "no"),
		reflect.TypeFor[policy.Levels]():   levels(),
		reflect.TypeFor[policy.Role](): oneOf(policy.Historian, policy.HMI, policy.Alarm, policy.Dashboard,
			policy.Engineering, policy.Gateway, policy.Bridge, policy.Other),
	}})
	if err != nil {
		return nil, err
	}
	useYAMLNames(s, reflect.TypeFor[policy.Policy]())
	var paths []string
	walk(s, "", func(path string, s *jsonschema.Schema) {
		s.Required = required[path]
		if s.Properties != nil && s.Required == nil {
			allowNull(s) // all that is under it may be commented out
		}
		if text, known := descriptions[path]; known {
			s.Description = text
		}
		if s.Description == "" && !strings.HasSuffix(path, "[]") {
			err = fmt.Errorf("the policy's key %s is missing from descriptions.go", path)
		}
		paths = append(paths, path)
	})
	for path := range descriptions {
		if !slices.Contains(paths, path) {
			err = fmt.Errorf("descriptions.go has %s, which is no key of the policy", path)
		}
	}
	s.Schema, s.Title = draft, "mqttaudit policy"
	return s, err
}

var required = map[string][]string{"clients[]": {"id"}, "wildcards[]": {"client", "filter"}, "expect[]": {"filter", "every"}}

func levels() *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: new(jsonschema.Schema)}}
	for _, rule := range rules.All() {
		s.Properties[rule.ID] = severity()
		s.Properties[rule.ID].Description = rule.Title + "."
	}
	return s
}

// useYAMLNames renames the properties, as the library reads only json tags.
func useYAMLNames(s *jsonschema.Schema, t reflect.Type) {
	if t.Kind() == reflect.Slice {
		s, t = s.Items, t.Elem()
	}
	if t.Kind() != reflect.Struct || s.Properties == nil {
		return
	}
	byGoName, order := s.Properties, s.PropertyOrder
	s.Properties, s.PropertyOrder = map[string]*jsonschema.Schema{}, nil
	add := func(name string, property *jsonschema.Schema) {
		s.Properties[name] = property
		s.PropertyOrder = append(s.PropertyOrder, name)
	}
	for _, goName := range order {
		field, _ := t.FieldByName(goName)
		property := byGoName[goName]
		useYAMLNames(property, field.Type)
		switch name := field.Tag.Get("yaml"); name {
		case "-":
		case ",inline":
			for _, inner := range property.PropertyOrder {
				add(inner, property.Properties[inner])
			}
		default:
			add(name, property)
		}
	}
}
