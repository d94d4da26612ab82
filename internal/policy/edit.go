package policy

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"mqttaudit/internal/topic"
)

// AddApproval returns a policy file with one more entry under wildcards.
func AddApproval(file []byte, w WildcardEntry, ruleIDs []string) ([]byte, error) {
	w.Filter = topic.Path(w.Filter)
	if a := w.Approval(time.Time{}); a.Fault != "" {
		return nil, errors.New("the approval " + a.Fault)
	}
	fields := w.fields(strconv.Quote)
	return addEntry(file, ruleIDs, "wildcards", w.Client, fields, func(p *Policy) { p.Wildcards = append(p.Wildcards, w) })
}

// AddClient returns a policy file with one more entry under clients.
func AddClient(file []byte, c ClientEntry, ruleIDs []string) ([]byte, error) {
	fields := c.fields(strconv.Quote)
	return addEntry(file, ruleIDs, "clients", c.ID, fields, func(p *Policy) { p.Clients = append(p.Clients, c) })
}

// addEntry only inserts text, so comments, order and layout stay as they are.
// It fails unless the file then reads as it did, but for the one change.
func addEntry(file []byte, ruleIDs []string, key, client string, fields []string, change func(*Policy)) ([]byte, error) {
	if strings.Contains(client, "*") {
		return nil, errors.New("a * in this ID would be read as a pattern, so add it to the policy by hand")
	}
	want, err := Parse(file, ruleIDs)
	if err != nil {
		return nil, err
	}
	change(want)
	want.index()
	text, _ := DecodeText(file)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	text = insert(text, key, fields)
	if bytes.Contains(file, []byte("\r")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if got, err := Parse([]byte(text), ruleIDs); err != nil || !reflect.DeepEqual(got, want) {
		return nil, fmt.Errorf("the entry cannot be fitted into this file's layout, so add it under %s: by hand", key)
	}
	return []byte(text), nil
}

func insert(text, key string, fields []string) string {
	item := func(indent int) string {
		margin := strings.Repeat(" ", indent)
		return margin + "- " + strings.Join(fields, "\n"+margin+"  ") + "\n"
	}
	pairs := topLevel(text)
	at := slices.IndexFunc(pairs, func(pair *ast.MappingValueNode) bool { return strings.EqualFold(pair.Key.GetToken().Value, key) })
	if at < 0 {
		return text + key + ":\n" + item(2)
	}

	// The list ends before the next key, and before the comments that lead up to that.
	lines := strings.SplitAfter(text, "\n")
	end := len(lines)
	if at+1 < len(pairs) {
		end = pairs[at+1].Key.GetToken().Position.Line - 1
	}
	for end > 0 && (strings.TrimSpace(lines[end-1]) == "" || strings.HasPrefix(lines[end-1], "#")) {
		end--
	}
	list, ok := pairs[at].Value.(*ast.SequenceNode)
	switch {
	case !ok:
		lines = slices.Insert(lines, end, item(2))
	case !list.IsFlowStyle:
		lines = slices.Insert(lines, end, item(list.Start.Position.Column-1))
	default:
		row := list.End.Position.Line - 1
		lines[row] = appendInBrackets(lines[row], list, fields)
	}
	return strings.Join(lines, "")
}

// topLevel returns the file's keys with their values.
func topLevel(text string) []*ast.MappingValueNode {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return nil
	}
	for _, doc := range file.Docs {
		if root, ok := doc.Body.(*ast.MappingNode); ok {
			return root.Values
		}
	}
	return nil
}

// appendInBrackets adds an entry before the ] of a list, which is on this line.
func appendInBrackets(line string, list *ast.SequenceNode, fields []string) string {
	entry := "{" + strings.Join(fields, ", ") + "}"
	if len(list.Values) > 0 && list.End.Prev.Value != "," {
		entry = ", " + entry
	}
	runes := []rune(line)
	column := min(list.End.Position.Column-1, len(runes))
	return string(runes[:column]) + entry + string(runes[column:])
}
