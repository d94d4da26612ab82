package access

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// blanks is what C's isspace takes. Mosquitto trims all of them, but only a space separates words.
const blanks = " \t\n\v\f\r"

// accessWords has the actions of each word that may follow topic or pattern.
var accessWords = map[string][actions]bool{
	"read":      {Read: true},
	"write":     {Write: true},
	"readwrite": {Read: true, Write: true},
	"deny":      {Read: true, Write: true},
}

// ParseACL reads Mosquitto's acl_file, which is also the file of 2.1's plugin. It fails with a *SyntaxError
// where Mosquitto would.
func ParseACL(name string, data []byte) (*Rules, error) {
	if err := checkLines(name, data); err != nil {
		return nil, err
	}
	p := aclParser{rules: &Rules{file: name, format: ACLFile, logins: map[string]*login{}, names: new(names)}}
	number := 0
	for text := range strings.Lines(string(data)) {
		number++
		if err := p.read(Line{File: name, Number: number, Text: strings.TrimRight(text, blanks)}); err != nil {
			return nil, &SyntaxError{File: name, Line: number, Cause: err.Error()}
		}
	}
	// Within a user's lines, and within the patterns, a deny comes first wherever it stands.
	for _, l := range slices.Concat(p.denies, p.grants) {
		l.role.add(l.rule)
	}
	return p.rules, nil
}

// checkLines refuses a file with too many entries before any is made.
func checkLines(name string, data []byte) error {
	entries := 0
	for line := range bytes.Lines(data) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			entries++
		}
	}
	if entries > maxEntries {
		return &SyntaxError{File: name, Cause: errEntries.Error()}
	}
	return checkSize(name, data)
}

type aclParser struct {
	rules *Rules
	// user is whose lines these are. It is nil before the first line that needs one.
	user           *login
	denies, grants []placedRule
}

type placedRule struct {
	role *role
	rule *rule
}

func (p *aclParser) read(line Line) error {
	if strings.Contains(line.Text, "\x00") {
		return errors.New("the line has a NUL byte; save the file as UTF-8, not UTF-16")
	}
	if line.Text == "" || line.Text[0] == '#' {
		return nil
	}
	line.Text = strings.TrimLeft(line.Text, " ")
	keyword, rest, _ := strings.Cut(line.Text, " ")
	switch {
	case keyword == "topic" || keyword == "pattern":
		return p.readRule(line, keyword == "pattern", strings.TrimLeft(rest, " "))
	case keyword == "user" && rest == "":
		return errors.New("the user name is missing")
	case keyword == "user":
		p.enter(strings.TrimLeft(rest, blanks), line)
		return nil
	case strings.HasPrefix(keyword, "\ufeff"):
		return errors.New("the line starts with a byte order mark; save the file as UTF-8 without one")
	case strings.HasPrefix(keyword, "#"):
		return errors.New("a comment must start in the first column")
	case strings.Contains(keyword, "\t"):
		return errors.New("the line has a tab where Mosquitto takes only spaces")
	}
	return errors.New("a line must start with user, topic, pattern or #")
}

// enter starts or continues a user's lines.
func (p *aclParser) enter(user string, line Line) {
	if p.rules.logins[user] == nil {
		p.rules.logins[user] = &login{line: line, roles: []*role{{}}}
	}
	p.user = p.rules.logins[user]
}

func (p *aclParser) readRule(line Line, pattern bool, rest string) error {
	word, path, twoWords := strings.Cut(rest, " ")
	if twoWords {
		path = strings.TrimLeft(path, blanks)
	} else {
		word, path = "readwrite", rest
	}
	applies, known := accessWords[word]
	if !known {
		return errors.New("the access must be read, write, readwrite or deny, and a topic with a space needs one of them")
	}
	if err := checkPath(path); err != nil {
		return err
	}
	placed := placedRule{rule: &rule{path: path, applies: applies, allow: word != "deny", pattern: pattern, line: line}}
	if pattern {
		if p.rules.patterns == nil {
			p.rules.patterns = new(role)
		}
		if err := p.rules.notePlaceholders(placed.rule); err != nil {
			return err
		}
		placed.role = p.rules.patterns
	} else {
		if p.user == nil {
			p.enter("", line)
		}
		placed.role = p.user.roles[0]
	}
	if placed.rule.allow {
		p.grants = append(p.grants, placed)
	} else {
		p.denies = append(p.denies, placed)
	}
	return nil
}
