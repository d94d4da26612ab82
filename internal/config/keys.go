// Package config works out the settings of a run, and which files it must not write over.
package config

import (
	"reflect"
	"strings"

	"mqttaudit/internal/policy"
)

// key is one field of the settings, as its tags describe it.
type key struct {
	name   string // in the policy
	index  []int
	isFile bool
}

var keys = readKeys()

func readKeys() []key {
	var all []key
	for _, field := range reflect.VisibleFields(reflect.TypeFor[policy.Settings]()) {
		all = append(all, key{name: field.Tag.Get("yaml"), index: field.Index, isFile: field.Tag.Get("kind") == "file"})
	}
	return all
}

func (k key) flag() string { return "--" + strings.ReplaceAll(k.name, "_", "-") }

func (k key) in(s *policy.Settings) reflect.Value {
	return reflect.ValueOf(s).Elem().FieldByIndex(k.index)
}

// paths lists the files that the key names.
func (k key) paths(s *policy.Settings) []string {
	value := k.in(s)
	switch {
	case !k.isFile || value.IsZero():
		return nil
	case value.Kind() == reflect.String:
		return []string{value.String()}
	}
	return value.Interface().(policy.List)
}
