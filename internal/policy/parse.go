package policy

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	// MaxSize is the largest policy file, in bytes. Parsing takes up to 100 times as much memory.
	MaxSize = 16 << 20
	// StarterSize leaves room in a generated policy for the owners and purposes that people add.
	StarterSize = MaxSize * 3 / 4
)

// maxPolicyDepth is far more than a policy needs, and keeps the parser quick.
const maxPolicyDepth = 20

// Parse reads a policy strictly. Keys may be in any letter case.
func Parse(data []byte, ruleIDs []string) (*Policy, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("a policy may be at most %d MiB; cover many clients with one * pattern, or list them in a clients_file", MaxSize>>20)
	}
	text, err := DecodeText(data)
	if err != nil {
		return nil, err
	}
	text = pastedKey.ReplaceAllStringFunc(text, func(key string) string { return strings.ReplaceAll(key, "\u00a0", " ") })
	tokens := lexer.Tokenize(text)
	if tooDeep(tokens) {
		return nil, fmt.Errorf("lists and maps are nested more than %d deep", maxPolicyDepth)
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, explain(err)
	}
	p := New()
	seen := false
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.NullType {
			continue
		}
		if seen {
			return nil, at(doc.Body, "a second document starts here; remove the --- above it")
		}
		seen = true
		if err := p.decode(doc.Body); err != nil {
			return nil, err
		}
		if err := p.checkRules(doc.Body, ruleIDs); err != nil {
			return nil, err
		}
	}
	p.index()
	return p, nil
}

// pastedKey is the start of a line, where text from a web page has no-break spaces.
var pastedKey = regexp.MustCompile(`(?m)^[ \x{a0}-]*[\w-]+:[ \x{a0}]*`)

// tooDeep counts open brackets, and the dashes of lists that start on one line.
// It goes by tokens, because a client's ID may have any of them.
func tooDeep(tokens token.Tokens) bool {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType:
			if t.Prev == nil || t.Prev.Position.Line != t.Position.Line {
				dashes = 0
			}
			dashes++
		}
		if max(brackets, dashes) > maxPolicyDepth {
			return true
		}
	}
	return false
}

func (p *Policy) decode(body ast.Node) error {
	if body.Type() != ast.MappingType {
		return at(body, "a policy is a set of keys, such as site:, branches: and clients:")
	}
	var n normalizer
	ast.Walk(&n, body)
	if n.err != nil {
		return n.err
	}
	if err := yaml.NodeToValue(body, p, yaml.Strict()); err != nil {
		return explain(err)
	}
	return p.validate(body)
}
