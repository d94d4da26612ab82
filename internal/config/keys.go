package config

import (
	"cmp"
	"reflect"
	"strings"

	"mqttaudit/internal/policy"
)

// key is one field of Settings, as its tags describe it.
type key struct {
	name    string // as in the policy; empty for a password
	index   []int
	isFile  bool
	anyHost bool
	choice  string // shared with the keys that it is an alternative to; else its name
	partOf  string
}

var keys = readKeys()

func readKeys() []key {
	var all []key
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		if field.Anonymous {
			continue
		}
		name := field.Tag.Get("yaml")
		all = append(all, key{
			name:    name,
			index:   field.Index,
			isFile:  field.Tag.Get("kind") == "file",
			anyHost: field.Tag.Get("host") == "any",
			choice:  cmp.Or(field.Tag.Get("choice"), name, field.Name),
			partOf:  field.Tag.Get("of"),
		})
	}
	return all
}

func (k key) flag() string { return strings.ReplaceAll(k.name, "_", "-") }

func (k key) in(s *Settings) reflect.Value {
	return reflect.ValueOf(s).Elem().FieldByIndex(k.index)
}

// paths lists the files that the key names.
func (k key) paths(s *Settings) []string {
	value := k.in(s)
	switch {
	case !k.isFile || value.IsZero():
		return nil
	case value.Kind() == reflect.String:
		return []string{value.String()}
	}
	return value.Interface().(policy.List)
}

// mapPaths replaces the files that the key names. It makes a new list, as the old one is the policy's.
func (k key) mapPaths(s *Settings, change func(string) string) {
	if !k.isFile {
		return
	}
	value := k.in(s)
	if value.Kind() == reflect.String {
		value.SetString(change(value.String()))
		return
	}
	var changed policy.List
	for _, path := range k.paths(s) {
		changed = append(changed, change(path))
	}
	value.Set(reflect.ValueOf(changed))
}
