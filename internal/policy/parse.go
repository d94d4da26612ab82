package policy

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mqttaudit/internal/model"
	"mqttaudit/internal/topic"
)

const (
	// MaxSize is the largest policy file, in bytes. Parsing takes up to 100 times as much memory.
	MaxSize = 16 << 20
	// StarterSize leaves room in a generated policy for the owners and purposes that people add.
	StarterSize = MaxSize * 3 / 4
)

// maxPolicyDepth is far more than a policy needs, and keeps the parser quick.
const maxPolicyDepth = 20

// lineError is a fault on one line of a file.
type lineError struct {
	line  int
	cause error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.cause) }

func at(node ast.Node, format string, args ...any) error {
	return lineError{node.GetToken().Position.Line, fmt.Errorf(format, args...)}
}

// DecodeText turns a file as an editor saved it into UTF-8.
func DecodeText(data []byte) (string, error) {
	// The library looks at 1,024 bytes, so it is given those that tell.
	telling := append(bytes.Clone(bytes.TrimLeftFunc(data, func(r rune) bool { return r < utf8.RuneSelf })), '\n')
	saved, _, _ := charset.DetermineEncoding(telling, "")
	text, _, err := transform.Bytes(unicode.BOMOverride(saved.NewDecoder()), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}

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
	p, seen := New(), false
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
	var tidy tidier
	if ast.Walk(&tidy, body); tidy.err != nil {
		return tidy.err
	}
	if err := yaml.NodeToValue(body, p, yaml.Strict()); err != nil {
		return explain(err)
	}
	return p.validate(body)
}

// tidier spells keys as the policy does, and keeps values as they were typed:
// YAML would read the client ID 007 as a number, and write it back as 7.
type tidier struct{ err error }

func (t *tidier) Visit(node ast.Node) ast.Visitor {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return t
	}
	seen := map[string]bool{}
	for _, pair := range mapping.Values {
		key, ok := pair.Key.(*ast.StringNode)
		if !ok {
			continue
		}
		key.Value = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(key.Value))
		if seen[key.Value] {
			t.err = at(key, "%s is given twice", key.Value)
		}
		seen[key.Value] = true
		switch pair.Value.(type) {
		case *ast.NullNode:
			if key.Value == "branches" {
				t.err = at(key, "branches is empty%s", quoteHash)
			}
		case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
			if textKeys[key.Value] {
				pair.Value = ast.String(pair.Value.GetToken())
			}
		}
	}
	return t
}

var textKeys = map[string]bool{"id": true, "client": true, "client_id": true, "filter": true, "site": true, "owner": true, "purpose": true, "username": true, "protocol": true}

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

const quoteHash = `; put a value that starts with # or * in quotes, as in "#"`

// explain rewords the library's error, without the lines of the file that it
// would quote: they may hold a token.
func explain(err error) error {
	if own, ok := errors.AsType[lineError](err); ok {
		return own
	}
	fault, ok := errors.AsType[yaml.Error](err)
	if !ok || fault.GetToken() == nil {
		return err
	}
	cause := fault.GetMessage()
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		cause = fmt.Sprintf("expected %s here", cmp.Or(map[reflect.Kind]string{reflect.Bool: "true or false", reflect.String: "text"}[wrong.DstType.Kind()], "a plain number"))
	}
	if key, ok := strings.CutPrefix(cause, "unknown field "); ok {
		cause = "unknown key " + key
		if key == `"password"` {
			cause += ": keep the password out of the policy, in password_file or MQTTAUDIT_PASSWORD"
		}
	} else if strings.Contains(cause, "alias") || strings.Contains(cause, "sequence end") {
		cause += quoteHash
	} else if strings.Contains(cause, `'\t'`) || strings.Contains(cause, "\t") {
		cause = "YAML does not allow a tab here; indent with spaces"
	}
	return lineError{fault.GetToken().Position.Line, errors.New(cause)}
}

func (p *Policy) validate(body ast.Node) error {
	fault := func(path string, format string, args ...any) error {
		return at(nodeAt(body, path), format, args...)
	}
	for i, branch := range p.Settings.Branches {
		if err := topic.Validate(branch); err != nil {
			return fault(fmt.Sprintf("branches[%d]", i), "branch %q: %w", branch, err)
		}
	}
	for i, c := range p.Clients {
		if c.ID == "" {
			return fault(fmt.Sprintf("clients[%d]", i), "this client has no id%s", quoteHash)
		}
	}
	for i, w := range p.Wildcards {
		switch path, err := fmt.Sprintf("wildcards[%d]", i), topic.Validate(w.Filter); {
		case w.Client == "" || w.Filter == "":
			return fault(path, "an approval needs a client and a filter%s", quoteHash)
		case err != nil:
			return fault(path+".filter", "filter %q: %w", w.Filter, err)
		case w.MaxRate < 0:
			return fault(path+".max_rate", "max_rate cannot be negative")
		}
	}
	if l := p.Limits; l.BroadShare <= 0 || l.BroadShare > 1 {
		return fault("limits.broad_share", "broad_share is a share of the traffic, above 0 and at most 1")
	}
	if l := p.Limits; !(min(l.OutdrawMargin, l.DashboardRate, l.BusyRate) >= 0) || min(l.BroadTopics, l.ReplayedMessages, l.Queued, l.LongTopic) < 0 {
		return fault("limits", "a limit cannot be negative")
	}
	return nil
}

const noSuchRule = "there is no rule %q; `mqttaudit rules` lists them"

func (p *Policy) checkRules(body ast.Node, ruleIDs []string) error {
	for _, id := range slices.Sorted(maps.Keys(p.Rules)) {
		if !slices.Contains(ruleIDs, id) {
			return at(nodeAt(body, "rules."+strings.ReplaceAll(id, "-", "_")), noSuchRule, id)
		}
	}
	return nil
}

// nodeAt finds the node that an error is about, or else gives the whole document.
func nodeAt(body ast.Node, path string) ast.Node {
	query, err := yaml.PathString("$." + path)
	if err != nil {
		return body
	}
	found, _ := query.FilterNode(body)
	return cmp.Or(found, body)
}
