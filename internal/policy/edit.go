package policy

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"mqttaudit/internal/topic"
)

// AddApproval returns a policy file with one more entry under wildcards. If there is one
// for the same clients and filter, that gets the owner, purpose and expiry instead.
func AddApproval(file []byte, w WildcardEntry, ruleIDs []string) ([]byte, error) {
	w.Filter = topic.Path(w.Filter)
	if a := w.Approval(time.Time{}); a.Fault != "" {
		return nil, errors.New("the approval " + a.Fault)
	}
	return edit(file, ruleIDs, "wildcards", func(p *Policy, text string) string {
		at := slices.IndexFunc(p.Wildcards, func(e WildcardEntry) bool {
			return e.Client == w.Client && e.Username == w.Username && topic.Path(e.Filter) == w.Filter
		})
		if at < 0 {
			p.Wildcards = append(p.Wildcards, w)
			return insert(text, "wildcards", w.fields(strconv.Quote))
		}
		e := &p.Wildcards[at]
		text = renew(text, at, *e, w)
		e.Owner, e.Purpose, e.Expires = w.Owner, w.Purpose, w.Expires
		return text
	})
}

// AddClient returns a policy file with one more entry under clients.
func AddClient(file []byte, c ClientEntry, ruleIDs []string) ([]byte, error) {
	if c.IsPattern() && !c.IsPinned() {
		return nil, errors.New("a pattern with no login or address would list others too, so add it to the policy by hand")
	}
	return edit(file, ruleIDs, "clients", func(p *Policy, text string) string {
		p.Clients = append(p.Clients, c)
		return insert(text, "clients", c.fields(strconv.Quote))
	})
}

// edit makes one change to both the policy and its text, so that comments, order and layout
// stay as they are. It fails unless the text then reads as that policy.
func edit(file []byte, ruleIDs []string, key string, change func(p *Policy, text string) string) ([]byte, error) {
	want, err := Parse(file, ruleIDs)
	if err != nil {
		return nil, err
	}
	text, _ := DecodeText(file)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	text = change(want, text)
	want.index()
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
	pairs, _ := topLevel(text, key, math.MaxInt)
	at := indexOfKey(pairs, key)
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
	case !list.IsFlowStyle && isOneLine(list.Values[len(list.Values)-1]):
		lines = slices.Insert(lines, end, strings.Repeat(" ", list.Start.Position.Column-1)+"- "+flow(fields)+"\n")
	case !list.IsFlowStyle:
		lines = slices.Insert(lines, end, item(list.Start.Position.Column-1))
	default:
		row := list.End.Position.Line - 1
		lines[row] = appendInBrackets(lines[row], list, fields)
	}
	return strings.Join(lines, "")
}

func isOneLine(entry ast.Node) bool {
	mapping, ok := entry.(*ast.MappingNode)
	return ok && mapping.IsFlowStyle
}

// topLevel returns the file's keys with their values. Of the long lists it has only the part around one entry.
func topLevel(text, key string, place int) (pairs []*ast.MappingValueNode, skipped int) {
	text, skipped = around(text, key, place)
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return nil, 0
	}
	for _, doc := range file.Docs {
		if root, ok := doc.Body.(*ast.MappingNode); ok {
			return root.Values, skipped
		}
	}
	return nil, 0
}

// appendInBrackets adds an entry before the ] of a list, which is on this line.
func appendInBrackets(line string, list *ast.SequenceNode, fields []string) string {
	entry := flow(fields)
	if len(list.Values) > 0 && list.End.Prev.Value != "," {
		entry = ", " + entry
	}
	runes := []rune(line)
	column := min(list.End.Position.Column-1, len(runes))
	return string(runes[:column]) + entry + string(runes[column:])
}
