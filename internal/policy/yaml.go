package policy

import (
	"encoding"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"mqttaudit/internal/model"
)

// normalizer spells keys as the policy does, and keeps values as they were typed:
// YAML would read the client ID 007 as a number, and write it back as 7.
type normalizer struct{ err error }

var keySeparators = strings.NewReplacer("-", "_", " ", "_")

var textKeys = []string{"id", "client", "client_id", "filter", "from", "site", "owner", "purpose", "username", "protocol"}

func (n *normalizer) Visit(node ast.Node) ast.Visitor {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return n
	}
	seen := map[string]bool{}
	for _, pair := range mapping.Values {
		key, ok := pair.Key.(*ast.StringNode)
		if !ok {
			continue
		}
		key.Value = keySeparators.Replace(strings.ToLower(key.Value))
		if seen[key.Value] {
			n.err = at(key, "%s is given twice", key.Value)
		}
		seen[key.Value] = true
		switch pair.Value.(type) {
		case *ast.NullNode:
			if key.Value == "branches" {
				n.err = at(key, "branches is empty%s", quoteHash)
			}
		case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
			if slices.Contains(textKeys, key.Value) {
				pair.Value = ast.String(pair.Value.GetToken())
			}
		}
	}
	return n
}

// scalar decodes a value from its text as typed, and gives an error its line.
func scalar(node ast.Node, into encoding.TextUnmarshaler) error {
	if _, ok := node.(ast.ScalarNode); !ok {
		return at(node, "expected a single value here")
	}
	if err := into.UnmarshalText([]byte(node.GetToken().Value)); err != nil {
		return at(node, "%w", err)
	}
	return nil
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (d *Duration) UnmarshalYAML(node ast.Node) error { return scalar(node, d) }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (d *Date) UnmarshalYAML(node ast.Node) error { return scalar(node, d) }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (r *Role) UnmarshalYAML(node ast.Node) error { return scalar(node, r) }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (a *Answer) UnmarshalYAML(node ast.Node) error { return scalar(node, a) }

// Levels is the severities that a policy gives to rules, by ID.
type Levels map[string]model.Severity

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (l *Levels) UnmarshalYAML(node ast.Node) error {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return at(node, "expected lines such as `broad-filter: warning`")
	}
	*l = Levels{}
	for _, pair := range mapping.Values {
		key, ok := pair.Key.(*ast.StringNode)
		if !ok {
			return at(pair.Key, noSuchRule, pair.Key.GetToken().Value)
		}
		var level model.Severity
		if err := scalar(pair.Value, &level); err != nil {
			return err
		}
		(*l)[strings.ReplaceAll(key.Value, "_", "-")] = level
	}
	return nil
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (l *List) UnmarshalYAML(node ast.Node) error {
	items := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		items = list.Values
	}
	*l = List{}
	for _, item := range items {
		if _, ok := item.(ast.ScalarNode); !ok || item.Type() == ast.NullType {
			return at(item, "expected text here%s", quoteHash)
		}
		*l = append(*l, item.GetToken().Value)
	}
	return nil
}
