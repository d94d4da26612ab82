package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	// MaxSize is the largest policy file, in bytes.
	MaxSize = 16 << 20
	// maxWhole is the most text that is parsed in one piece.
	maxWhole = 4 << 20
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
	if strings.Contains(text, "\u00a0") {
		text = pastedKey.ReplaceAllStringFunc(text, func(key string) string { return strings.ReplaceAll(key, "\u00a0", " ") })
	}
	batches := batchesOf(text)
	p, err := parseInBatches(text, batches, ruleIDs)
	if err != nil && batches != nil && len(data) <= maxWhole { // an alias may need an anchor in another batch
		p, err = parseWhole(text, ruleIDs)
	}
	if err != nil {
		return nil, err
	}
	p.index()
	return p, nil
}

func parseInBatches(text string, batches []batch, ruleIDs []string) (*Policy, error) {
	p, err := parseWhole(without(text, batches), ruleIDs)
	if err != nil {
		return nil, err
	}
	for _, b := range batches {
		part, err := parseWhole(b.document(text), ruleIDs)
		if fault, ok := errors.AsType[lineError](err); ok {
			return nil, lineError{fault.line - 2 + b.line, withAliasHint(fault.cause)}
		}
		if err != nil {
			return nil, err
		}
		p.Clients = append(p.Clients, part.Clients...)
		p.Wildcards = append(p.Wildcards, part.Wildcards...)
	}
	return p, nil
}

func withAliasHint(cause error) error {
	if !strings.Contains(cause.Error(), "alias") {
		return cause
	}
	return fmt.Errorf("%w; the entries of a policy over %d MiB cannot use aliases", cause, maxWhole>>20)
}

// parseWhole returns a policy that has yet to be indexed.
func parseWhole(text string, ruleIDs []string) (*Policy, error) {
	if utf8.RuneCountInString(text) > maxWhole {
		return nil, fmt.Errorf("a policy over %d MiB must start each entry of clients and wildcards on a line of its own, with a dash", maxWhole>>20)
	}
	tokens := lexer.Tokenize(text)
	if tooDeep(tokens) {
		return nil, fmt.Errorf("lists and maps are nested more than %d deep", maxPolicyDepth)
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, explain(err)
	}
	p := &Policy{Limits: defaultLimits}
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
